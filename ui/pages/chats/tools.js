// Tool calls, folded to a line each. What is inside one is built only while it is open.

import { h } from "../../core/dom.js";
import { count, elapsed } from "../../core/format.js";
import { toolInput } from "../../parts/arguments.js";
import { icon } from "../../parts/icons.js";
import { rendered } from "../../parts/rendered.js";

/** @import {Content} from "../../core/dom.js" */
/** @import {Context} from "./messages.js" */
/** @typedef {{call: Api.ToolCall, message: Api.Message}} Made */

// A longer run folds into one line, below which only the calls that matter now stay.
const SHORT_RUN = 4;

/** @param {string} key @param {Context} context @param {Content} head @param {() => Content} body */
export function fold(key, context, head, body, byDefault = false) {
  const open = context.open.get(key) ?? byDefault;
  return [
    h(
      "button.fold",
      { "aria-expanded": open, onclick: () => context.toggle(key, !open) },
      icon("chevron"),
      head,
    ),
    open && h("div.unfolded", body()),
  ];
}

/** @param {Made[]} run @param {Context} context */
export function toolRun(run, context) {
  const key = `run ${run[0].call.id}`;
  if (run.length <= SHORT_RUN)
    return h(
      "div.tools",
      { key },
      run.map((made) => tool(made, context)),
    );
  const names = Map.groupBy(run, ({ call }) => call.name);
  const failed = run.filter(({ call }) => context.results.get(call.id)?.is_error).length;
  const head = [
    h("b", count(run.length, "tool call")),
    h(
      "span.grow.clip.muted",
      [...names].map(([name, calls]) => `${calls.length} ${name}`).join(", "),
    ),
    failed > 0 && h("span.tag.bad", `${failed} failed`),
  ];
  /** @param {Made} made */
  const matters = (made) =>
    isOpen(made, context) || (context.busy && !context.results.has(made.call.id));
  const [button] = fold(key, context, head, () => null);
  const shown = context.open.get(key) ? run : run.filter(matters);
  return h(
    "div.tools",
    { key },
    button,
    shown.map((made) => tool(made, context)),
  );
}

/** @param {Api.ToolCall} call @param {Context} context */
function subagentOf(call, { results, subagents }) {
  const id =
    call.subagent ??
    results.get(call.id)?.subagent ??
    subagents.find((it) => it.call_id === call.id)?.id;
  return subagents.some((it) => it.id === id) ? id : undefined;
}

/** @param {Made} made @param {Context} context */
function isTarget({ call, message }, context) {
  const { target } = context.reader;
  return (
    Boolean(target) && [message.uuid, context.results.get(call.id)?.message.uuid].includes(target)
  );
}

/** @param {Made} made @param {Context} context */
function isOpen(made, context) {
  return context.open.get(made.call.id) ?? isTarget(made, context);
}

/** @param {Made} made @param {Context} context */
function tool(made, context) {
  const { call, message } = made;
  const result = context.results.get(call.id);
  const subagent = subagentOf(call, context);
  const began = result?.approved_at ?? message.ts;
  const seconds =
    result?.duration_ms != null
      ? result.duration_ms / 1000
      : result?.message.ts && began
        ? result.message.ts - began
        : null;
  const head = [
    h("b", call.name),
    h("code.grow.clip", { title: call.summary }, gist(call, context)),
    subagent && h("span.tag", icon("subagent"), "subagent"),
    result?.denied ? h("span.tag.warn", "denied") : result?.is_error && h("span.tag.bad", "failed"),
    h("span.took", result ? seconds != null && seconds >= 0 && elapsed(seconds) : context.busy),
  ];
  const { sessionId } = context.reader;
  const body = () => [
    subagent
      ? h("hub-reader", { props: { sessionId, subagent, inline: true } })
      : call.edits.length
        ? call.edits.map((edit) => editOf(edit, call))
        : h("div.arguments", toolInput(call.input)),
    result && (result.is_error || !(subagent || call.edits.length)) && output(result),
  ];
  return h(
    "div.tool",
    {
      key: call.id,
      class: isTarget(made, context) && "target",
      "data-messages": `${message.uuid} ${result?.message.uuid ?? ""}`,
    },
    fold(call.id, context, head, body, isTarget(made, context)),
  );
}

/** @param {Api.ToolCall} call @param {Context} context */
function gist({ summary, path, input }, { cwd }) {
  if (summary) return cwd && path ? summary.replace(`${cwd}/`, "") : summary;
  const plain = Object.values(input).filter((value) => typeof value !== "object");
  return plain.join(" ").slice(0, 200);
}

/** @param {Api.Edit} edit @param {Api.ToolCall} call */
function editOf(edit, call) {
  const language = edit.path ?? call.path ?? "";
  return [
    call.edits.length > 1 && edit.path && h("code.muted.verbatim", edit.path),
    edit.diff
      ? rendered({ kind: "diff", text: edit.diff, language })
      : rendered({ kind: "edit", before: edit.old ?? "", text: edit.new ?? "", language }),
  ];
}

/** @param {Api.ToolResult} result */
function output({ text, omitted, images, is_error }) {
  return [
    text &&
      h(
        "pre.output.code",
        { class: is_error && "bad", tabindex: 0, role: "group", "aria-label": "Result" },
        text,
      ),
    omitted > 0 && h("p.caption", `${count(omitted, "more character")} not shown.`),
    images.map(image),
  ];
}

/** @param {Api.Image} picture */
export function image({ media_type, data }) {
  return data && /^image\/[\w.+-]+$/.test(media_type ?? "")
    ? h("img", { src: `data:${media_type};base64,${data}`, alt: "An image in the conversation" })
    : h("p.caption", "An image that is remote or too large is not shown.");
}
