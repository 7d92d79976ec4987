// How much of each five-hour and weekly limit is used, and when it resets.

import "./limits.css";
import { call } from "../core/api";
import { duration, moment, now } from "../core/format";
import { useEvent, useResource } from "../core/hooks";
import { classes } from "../parts/classes";
import { ticks } from "../presence/agent";

/** An older report says so, as use elsewhere since then is missing from it. */
const OLD_SECONDS = 900;

export function Limits() {
  const limits = useResource(async () => (await call("GET /api/limits")).limits);
  useEvent("limits", (event) => (limits.busy ? limits.load() : (limits.value = event.limits)));
  return limits.value?.length ? <Meters limits={limits.value} /> : null;
}

function Meters({ limits }: { limits: Api.Limit[] }) {
  const at = Math.max(ticks.value, now());
  const current = limits.filter(({ resets_at }) => resets_at > at);
  if (!current.length) return null;
  return (
    <ul class="limits" aria-label="Limits">
      {current.map(({ label, used_pct, resets_at, reported_at, near }) => (
        <li key={label} class={classes("limit", near && "near")}>
          <span class="clip" title={label}>
            {label}
          </span>
          <b>
            {Math.round(used_pct)}% used
            {near && (used_pct < 100 ? ", near the limit" : ", reached")}
          </b>
          <span class="track" aria-hidden>
            <span style={{ width: `${Math.min(used_pct, 100)}%` }} />
          </span>
          <span class="muted resets">
            Resets {moment(resets_at)}, in {duration(resets_at - at)}
            {at - reported_at > OLD_SECONDS && ` · as of ${moment(reported_at)}`}
          </span>
        </li>
      ))}
    </ul>
  );
}
