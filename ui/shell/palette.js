// One box that reaches agents, commands, tasks and chats.

import { Resource, call, query } from "../core/api.js";
import { View, h } from "../core/dom.js";
import { basename, matches } from "../core/format.js";
import { scopes } from "../core/keys.js";
import { go, links } from "../core/router.js";
import { store } from "../core/store.js";
import { glyph, nameOf } from "../parts/agent.js";
import { currentProject } from "../parts/filters.js";
import { icon } from "../parts/icons.js";
import { modal } from "../parts/modal.js";
import { keyCaps } from "./help.js";

/** @import {Content} from "../core/dom.js" */
/** @typedef {{key: string, mark: Content, label: string, note?: Content, run: () => unknown}} Option */

const OF_A_KIND = 6;

class Palette extends View {
  close = () => {};
  #text = "";
  /** By key, so that results which come later can't change what Enter does. */
  #chosen = "";
  /** As they were when the palette opened, so that the list holds still. */
  #agents = store.sorted().filter(({ group }) => group !== "finished");
  #tasks = new Resource(
    () => call("GET /api/board/list", { project: currentProject() }),
    this.update,
  );
  #chats = new Resource(
    () => call("GET /api/cognition/chats", { q: this.#text, limit: OF_A_KIND }),
    this.update,
  );

  start() {
    if (currentProject()) this.#tasks.load();
  }

  /** @returns {Option[]} */
  #options() {
    const text = this.#text;
    const agents = this.#agents
      .map((agent) => store.agent(agent.session_id) ?? agent)
      .filter((agent) => matches(text, [nameOf(agent), agent.project, agent.branch, agent.task]))
      .slice(0, OF_A_KIND)
      .map((agent) => ({
        key: `agent ${agent.session_id}`,
        mark: glyph(agent),
        label: nameOf(agent),
        note: basename(agent.project),
        run: () => go(links.agent(agent.session_id)),
      }));
    const commands = scopes
      .flatMap(({ shortcuts }) => shortcuts)
      .filter(({ command, does }) => command && matches(text, [does]))
      .map(({ does, keys, run }) => ({
        key: does,
        mark: icon("chevron"),
        label: does,
        note: keyCaps(keys.slice(0, 1)),
        run: () => run(),
      }));
    if (!text) return [...agents, ...commands];
    const tasks = (this.#tasks.value?.tasks ?? [])
      .filter(({ id, title }) => matches(text, [id, title]))
      .slice(0, OF_A_KIND)
      .map(({ id, title, project }) => ({
        key: `task ${id}`,
        mark: icon("board"),
        label: title,
        note: id,
        run: () => go(links.task(id, project)),
      }));
    const chats = (this.#chats.value?.sessions ?? [])
      .filter(({ title }) => matches(text, [title]))
      .map(({ session_id, title, project }) => ({
        key: `chat ${session_id}`,
        mark: icon("chat"),
        label: title ?? "Untitled",
        note: basename(project),
        run: () => go(links.chat(session_id)),
      }));
    const search = {
      key: "search",
      mark: icon("search"),
      label: `Search all chats for “${text}”`,
      run: () => go(`/chats${query({ q: text })}`),
    };
    return [...commands, ...agents, ...tasks, search, ...chats];
  }

  /** @param {Option} option */
  #run(option) {
    this.close();
    // After the dialog has gone and handed the focus back, which the command may want.
    setTimeout(option.run);
  }

  render() {
    const options = this.#options();
    const at = Math.max(
      0,
      options.findIndex(({ key }) => key === this.#chosen),
    );
    /** @param {KeyboardEvent} event */
    const onkeydown = (event) => {
      const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (event.key === "Enter" && !event.isComposing) this.#run(options[at]);
      else if (by) this.#chosen = options.at((at + by) % options.length)?.key ?? "";
      else return;
      event.preventDefault();
      this.draw();
      this.find("[aria-selected=true]")?.scrollIntoView({ block: "nearest" });
    };
    /** @param {{target: HTMLInputElement}} event */
    const oninput = ({ target }) => {
      [this.#text, this.#chosen] = [target.value.trim(), ""];
      if (this.#text) this.#chats.load();
      this.draw();
    };
    const label = "Go to an agent, task or chat, or run a command";
    return modal(
      { kind: "palette", label: "Palette", dismiss: this.close },
      h(
        "div.filter",
        icon("search"),
        h("input", {
          type: "text",
          role: "combobox",
          autofocus: true,
          autocomplete: "off",
          maxlength: 200,
          placeholder: label,
          "aria-label": label,
          "aria-expanded": true,
          "aria-controls": "options",
          "aria-activedescendant": `option-${at}`,
          oninput,
          onkeydown,
        }),
      ),
      h(
        "div",
        { id: "options", role: "listbox", "aria-label": "Results" },
        options.map((option, index) =>
          h(
            "div",
            {
              key: option.key,
              id: `option-${index}`,
              role: "option",
              "aria-selected": index === at,
              onclick: () => this.#run(option),
            },
            option.mark,
            h("span.grow.clip", option.label),
            h("span.muted.clip", option.note),
          ),
        ),
      ),
    );
  }
}
customElements.define("hub-palette", Palette);
