// The live agents, as chips along the foot of every page.

import { View, h } from "../core/dom.js";
import { links, onRoute } from "../core/router.js";
import { Steady } from "../core/steady.js";
import { store } from "../core/store.js";
import { glyph, nameOf, sentence } from "../parts/agent.js";

class LiveBar extends View {
  /** @type {Steady<{key: string}>} */
  #steady = new Steady(this, ".chips");

  start() {
    this.#steady.attach();
    store.on("agents", this.update, this.signal);
    onRoute(this.update, this.signal);
  }

  render() {
    const live = store.sorted().filter(({ group }) => group !== "finished");
    const chips = this.#steady.arrange(live.map(({ session_id }) => ({ key: session_id })));
    if (!chips.length) return store.ready && h("p.muted.no-chips", "No live agents");
    // A chip's width depends on their number, so newcomers wait while the bar is held.
    const shown = this.#steady.held ? this.findAll("li").length : chips.length;
    return h(
      "ul.chips",
      { "aria-label": "Live agents" },
      chips.slice(0, shown).map(({ key }) => {
        const agent = store.agent(key);
        return h(
          "li",
          { key },
          agent &&
            h(
              "a.chip",
              {
                class: agent.group,
                href: links.agent(key),
                title: `${nameOf(agent)}\n${sentence(agent)}`,
              },
              glyph(agent),
              h("span.clip", nameOf(agent)),
            ),
        );
      }),
    );
  }
}
customElements.define("hub-live-bar", LiveBar);
