// The last hours of an agent's states, as a strip.

import { useRef } from "preact/hooks";
import { call } from "../core/api";
import { clock, duration } from "../core/format";
import { useEvent, useInterval, useMounted, useResource } from "../core/hooks";
import { store } from "../core/store";

const HOURS = 3;
const REFRESH_MS = 60_000;
const AFTER_CHANGE_MS = 2000;

/** Every agent's last hours, kept fresh while the component is on the page. */
export function useTimeline() {
  const timeline = useResource(() => call("GET /api/presence/timeline", { hours: HOURS }));
  const timer = useRef(0);
  useEvent("agent", () => {
    timer.current ||= setTimeout(() => {
      timer.current = 0;
      if (!document.hidden) timeline.load();
    }, AFTER_CHANGE_MS);
  });
  useMounted((signal) => signal.addEventListener("abort", () => clearTimeout(timer.current)));
  useInterval(REFRESH_MS, () => store.status.value === "live" && timeline.load());
  return timeline.value;
}

export function Strip({ agent, timeline }: { agent: Api.Agent; timeline?: Api.Timeline }) {
  if (!timeline) return <span class="strip" />;
  const whole = HOURS * 3600;
  const start = timeline.now - whole;
  const spans = timeline.sessions[agent.session_id] ?? [];
  const totals = [...Map.groupBy(spans, (span) => span.lifecycle)].map(
    ([lifecycle, own]) =>
      `${lifecycle} ${duration(own.reduce((sum, span) => sum + span.end - span.start, 0))}`,
  );
  const label = `Since ${clock(start)}: ${totals.join(", ") || "nothing seen"}`;
  const percent = (seconds: number) => `${((100 * seconds) / whole).toFixed(1)}%`;
  return (
    <span class="strip" role="img" aria-label={label} title={label}>
      {spans.map((span) => (
        <i
          class={`is-${span.lifecycle}`}
          style={{
            "--from": percent(span.start - start),
            "--length": percent(span.end - span.start),
          }}
        />
      ))}
    </span>
  );
}

export const StripLegend = () => (
  <p class="legend">
    Last {HOURS} hours:
    {["working", "waiting", "idle"].map((name) => (
      <span>
        <i class={`is-${name}`} />
        {name}
      </span>
    ))}
  </p>
);
