// The Chats page: the list, and beside it a chat or the form for a new one.

import { View, h } from "../../core/dom.js";
import { bind } from "../../core/keys.js";
import { go, onRoute, segments } from "../../core/router.js";
import { warm } from "../../parts/rendered.js";
import "./chat.js";
import { listed } from "./list.js";
import "./new-chat.js";

class Chats extends View {
  start() {
    onRoute(this.update, this.signal);
    bind(this, "Chats", [
      { keys: ["Escape"], does: "Back to the list", run: () => go(listed("/chats")) },
    ]);
    warm();
  }

  render() {
    const [, sessionId] = segments();
    this.classList.toggle("has-chat", Boolean(sessionId));
    return [
      h("hub-chat-list"),
      sessionId && sessionId !== "new"
        ? h("hub-chat", { key: sessionId, props: { sessionId } })
        : h("hub-new-chat"),
    ];
  }
}
customElements.define("hub-chats", Chats);
