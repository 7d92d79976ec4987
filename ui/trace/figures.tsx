// A trace's sums: for the whole session, by tool, by file and by call.

import type { ComponentChildren } from "preact";
import { count } from "../core/format";
import { classes } from "../parts/classes";
import { Icon } from "../parts/icons";
import { STATUS_TONE, length, messageLink, percent } from "./display";

export function Figures({ session_id, summary }: Api.Trace) {
  const { slowest, failed_calls } = summary;
  return (
    <dl class="figures panel">
      <Figure name="Wall time">{length(summary.wall_seconds)}</Figure>
      <Figure name="In tools">{length(summary.tool_seconds)}</Figure>
      <Figure name="Waiting for you">{length(summary.waiting_seconds)}</Figure>
      <Figure name="Turns">{summary.turns}</Figure>
      <Figure name="Calls">
        {summary.calls}
        {failed_calls > 0 && <small class="bad">{failed_calls} failed</small>}
      </Figure>
      {slowest && (
        <Figure name="Slowest call">
          <a class="link" href={messageLink(session_id, slowest.uuid)} title={slowest.summary}>
            {slowest.name}, {length(slowest.seconds)}
          </a>
        </Figure>
      )}
    </dl>
  );
}

const Figure = ({ name, children }: { name: string; children: ComponentChildren }) => (
  <div>
    <dt class="caption">{name}</dt>
    <dd>{children}</dd>
  </div>
);

export function Tools({ tools }: Api.Trace) {
  if (!tools.length) return null;
  const most = longest(tools);
  return (
    <section>
      <h2>Time by tool</h2>
      {tools.map(({ name, calls, seconds }) => (
        <div class="measure" key={name}>
          <span class="clip">
            {name} <span class="muted">× {calls}</span>
          </span>
          <Bar seconds={seconds} of={most} />
          <span class="took">{length(seconds)}</span>
        </div>
      ))}
    </section>
  );
}

export function Files({ session_id, files }: Api.Trace) {
  if (!files.length) return null;
  return (
    <section>
      <h2>Files changed</h2>
      {files.map(({ path, uuid, edits }) => (
        <a class="changed line" key={path} href={messageLink(session_id, uuid)} title={path}>
          <code class="grow clip">{path}</code>
          <span class="took">{count(edits, "edit")}</span>
        </a>
      ))}
    </section>
  );
}

export function Calls({ session_id, calls }: Api.Trace) {
  if (!calls.length) return null;
  const most = longest(calls);
  return (
    <details>
      <summary class="line">
        <Icon name="chevron" />
        <h2>{count(calls.length, "call")}</h2>
      </summary>
      {calls.map(({ id, uuid, name, summary, status, seconds, waited_seconds, parallel }) => (
        <a
          class={classes("measure", parallel != null && "parallel")}
          key={id}
          href={messageLink(session_id, uuid)}
          title={summary}
        >
          <span class="clip">
            {name} <span class="muted">{summary}</span>
          </span>
          <Bar seconds={seconds} of={most} />
          <span class="took">
            {parallel != null && seconds != null && "≤ "}
            {length(seconds)}
          </span>
          {(status !== "ok" || waited_seconds > 0) && (
            <span class="outcome caption">
              {status !== "ok" && <span class={classes("tag", STATUS_TONE[status])}>{status}</span>}{" "}
              {waited_seconds > 0 && `waited ${length(waited_seconds)} for you`}
            </span>
          )}
        </a>
      ))}
    </details>
  );
}

const longest = (timed: { seconds: number | null }[]) =>
  Math.max(...timed.map(({ seconds }) => seconds ?? 0));

const Bar = ({ seconds, of }: { seconds: number | null; of: number }) => (
  <i style={{ "--length": percent(seconds ?? 0, of) }} />
);
