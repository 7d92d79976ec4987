// The Chats page: the list, and beside it a chat or the form for a new one.

import { NewChat } from "../control/new-chat";
import { useMounted } from "../core/hooks";
import { useKeys } from "../core/keys";
import { go, segments } from "../core/router";
import { atDesk } from "../devices/viewer";
import { classes } from "../parts/classes";
import { warm } from "../parts/renderer";
import { Chat } from "./chat";
import { listed } from "./filters";
import { ChatList } from "./list";
import "./page.css";

export function ChatsPage() {
  useMounted(warm);
  useKeys("Chats", [
    { keys: ["Escape"], does: "Back to the list", run: () => go(listed("/chats")) },
  ]);
  const [, sessionId] = segments();
  return (
    <div class={classes("chats", sessionId && (atDesk() || sessionId !== "new") && "has-chat")}>
      <ChatList />
      {sessionId && sessionId !== "new" ? (
        <Chat key={sessionId} sessionId={sessionId} />
      ) : (
        atDesk() && <NewChat opened={sessionId === "new"} />
      )}
    </div>
  );
}
