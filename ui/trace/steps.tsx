// A trace's steps, one line each.

import { exactClock } from "../core/format";
import { classes } from "../parts/classes";
import { STATUS_TONE, messageLink } from "./display";

export function Steps({ session_id, steps, summary }: Api.Trace) {
  return (
    <section>
      <h2>
        Steps
        {summary.steps > steps.length && (
          <span class="muted">{` the newest ${steps.length} of ${summary.steps}`}</span>
        )}
      </h2>
      <ol class="steps" aria-label="Steps">
        {steps.map((step) => (
          <Step step={step} href={messageLink(session_id, step.uuid)} />
        ))}
      </ol>
    </section>
  );
}

function Step({ step, href }: { step: Api.Step; href?: string }) {
  const { ts, label, kind, status, phase, role } = step;
  const tone = STATUS_TONE[status];
  return (
    <li>
      <a class={classes("step", `step-${kind}`, tone)} href={href}>
        <time>{ts && exactClock(ts)}</time>
        <i />
        <span class="grow">
          {label}{" "}
          {status !== "ok" && !label.toLowerCase().includes(status) && (
            <span class={classes("tag", tone)}>{status}</span>
          )}
        </span>
        <span class="caption wide-only">
          {["user", "assistant"].includes(role) ? phase : `${role} · ${phase}`}
        </span>
      </a>
    </li>
  );
}
