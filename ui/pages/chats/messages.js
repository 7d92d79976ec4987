// Messages as the items of a conversation: prompts, replies, runs of tool calls and notices.

import { h } from "../../core/dom.js";
import { fullDate, moment, words } from "../../core/format.js";
import { links } from "../../core/router.js";
import { icon } from "../../parts/icons.js";
import { decision } from "../../parts/outline.js";
import { markdown } from "../../parts/rendered.js";
import { fold, image, toolRun } from "./tools.js";

/** @import {Attributes, Content} from "../../core/dom.js" */

/**
 * @typedef {object} Context
 * @property {import("./reader.js").Reader} reader
 * @property {string} agent its label
 * @property {"waiting" | "running" | ""} busy what a call without a result is, if it may still get one
 * @property {Map<string, Api.ToolResult & {message: Api.Message}>} results by their call's id
 * @property {string | null} cwd
 * @property {Api.Subagent[]} subagents
 * @property {Api.SessionLedger | undefined} ledger
 * @property {string | undefined} firstUnread
 * @property {Map<string, boolean>} open
 * @property {(key: string, open: boolean) => void} toggle
 */

// A longer prompt is most often a pasted log.
const PROMPT_CHARACTERS = 1500;

/** What must be rendered before a message has its final height. @param {Api.Message} message */
export function piecesOf({ role, blocks }) {
  return blocks.flatMap((block) =>
    role === "assistant" && block.type === "text"
      ? [{ kind: /** @type {const} */ ("markdown"), text: block.text }]
      : [],
  );
}

/** @param {string} name @param {number | null} ts */
function byline(name, ts) {
  return h("div.byline", h("b", name), ts && h("time", { title: fullDate(ts) }, moment(ts)));
}

/** @param {Attributes} attributes @param {number | null} ts @param {Content} text @param {string} [from] */
export function prompt(attributes, ts, text, from = "You") {
  return h("div.prompt", attributes, byline(from, ts), h("div.prose.plain", text));
}

/** @param {Attributes} attributes @param {string} agent @param {number | null} ts @param {string} text */
export function reply(attributes, agent, ts, text) {
  return h("div.reply", attributes, byline(agent, ts), markdown(text));
}

/** @param {Api.Message[]} messages @param {Context} context */
export function messageItems(messages, context) {
  const { reader } = context;
  /** @type {Content[]} */
  const items = [];
  /** @type {import("./tools.js").Made[]} */
  let run = [];
  /** @param {Content} item */
  const add = (item) => {
    if (run.length) items.push(toolRun(run, context));
    run = [];
    items.push(item);
  };
  const final = finalAnswers(messages);
  for (const message of messages) {
    if (message.uuid === context.firstUnread)
      add(h("div.unread-line", { key: "unread" }, "New since you last looked"));
    message.blocks.forEach((block, index) => {
      const spoken =
        message.role === "user"
          ? block.type === "text" || block.type === "image"
          : final.has(block);
      if (reader.focused && !spoken) return;
      if (block.type === "tool_use") return void run.push({ call: block, message });
      const marks = [message.uuid === reader.target && "target", message.rewound && "rewound"];
      const attributes = {
        key: `${message.uuid} ${index}`,
        "data-messages": message.uuid,
        class: marks.filter(Boolean).join(" "),
      };
      const item = blockItem(block, message, attributes, context);
      if (item) add(item);
    });
  }
  add(null);
  return items;
}

/** Each turn's last text. @param {Api.Message[]} messages */
function finalAnswers(messages) {
  /** @type {Set<Api.Message["blocks"][number]>} */
  const final = new Set();
  let more = false;
  for (const { role, blocks } of messages.toReversed()) {
    for (const block of blocks.toReversed()) {
      if (block.type === "text" && role === "assistant" && !more) final.add(block);
      if (block.type === "text" || block.type === "tool_use") more = role === "assistant";
    }
  }
  return final;
}

/** @param {Api.Message["blocks"][number]} block @param {Api.Message} message @param {Attributes} attributes @param {Context} context */
function blockItem(block, message, attributes, context) {
  const { key } = attributes;
  switch (block.type) {
    case "text": {
      if (!block.text.trim()) return null;
      if (message.role === "assistant")
        return reply(
          attributes,
          context.reader.subagent ? "Subagent" : context.agent,
          message.ts,
          block.text,
        );
      const cut =
        block.text.length > PROMPT_CHARACTERS &&
        !(context.open.get(key) ?? message.uuid === context.reader.target);
      const rest = h("button.link", { onclick: () => context.toggle(key, true) }, "Show all");
      const text = cut ? [block.text.slice(0, PROMPT_CHARACTERS), "… ", rest] : block.text;
      return prompt(attributes, message.ts, text, context.reader.subagent ? context.agent : "You");
    }
    case "thinking":
      return (
        block.text.trim() &&
        h(
          "div.aside",
          attributes,
          fold(key, context, h("i", "Thinking"), () => markdown(block.text)),
        )
      );
    case "image":
      return h("div.attachment", attributes, image(block));
    case "notice":
      return notice(block, attributes, context);
    case "tool_result":
      return block.answers.length > 0 && round(block, message, attributes, context);
  }
}

/** @param {Api.Notice} notice @param {Attributes} attributes @param {Context} context */
function notice({ kind, text }, attributes, context) {
  if (kind === "api_error")
    return h("div.notice.bad", attributes, icon("warning"), h("p.verbatim", text));
  if (kind === "command") return h("div.aside", attributes, h("code.verbatim", text));
  if (text.length < 160 && !text.includes("\n"))
    return h("div.event", attributes, h("span", text || words(kind)));
  const head = [h("i", words(kind)), h("span.clip", text.slice(0, 160))];
  return h(
    "div.aside",
    attributes,
    fold(attributes.key, context, head, () =>
      kind === "summary" ? markdown(text) : h("pre.code", text),
    ),
  );
}

/** The ledger's new entries after a round of questions. @param {Api.ToolResult} result @param {Api.Message} message @param {Attributes} attributes @param {Context} context */
function round({ answers }, { uuid }, attributes, { ledger, reader }) {
  const ids = ledger?.rounds.flatMap((it) => (it.uuid === uuid ? it.ids : [])) ?? [];
  const entries = ledger?.entries.filter(({ id }) => ids.includes(id)) ?? [];
  return h(
    "div.round",
    attributes,
    h(
      "div.byline",
      h("b", entries.length ? "New in the ledger" : "You answered"),
      entries.length > 0 &&
        h("a.link", { href: links.ledger(reader.sessionId) }, "Show the outline"),
    ),
    entries.length
      ? entries.map((entry) =>
          decision(entry, h("span.tag", entry.id), h("code.muted", `[${entry.section}]`)),
        )
      : answers.map((answer) => decision(answer, null)),
  );
}
