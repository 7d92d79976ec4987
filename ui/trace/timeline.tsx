// The calls along a time axis: a lane for each kind of tool, and one for the waits.

import { clock, elapsed, words } from "../core/format";
import { STATUS_TONE, messageLink, percent } from "./display";

// A pause between calls counts for this many seconds at most.
const LONGEST_PAUSE = 20;
const WAITING = "Waiting";

type Mark = { lane: string; call: Api.Call; start: number; end: number };

export function Timeline({ session_id, calls }: Api.Trace) {
  const marks = calls.flatMap(marksOf).sort((a, b) => a.start - b.start);
  if (!marks.length) return null;
  const first = marks[0].start;
  let [reached, skipped] = [first, 0];
  const placed = marks.map((mark) => {
    skipped += Math.max(0, mark.start - reached - LONGEST_PAUSE);
    reached = Math.max(reached, mark.end);
    return { ...mark, from: mark.start - first - skipped };
  });
  const whole = reached - first - skipped;
  return (
    <section class="timeline panel" aria-label="Timeline">
      {[...Map.groupBy(placed, ({ lane }) => lane)].map(([lane, own]) => (
        <div class="lane" key={lane}>
          <span class="caption">{lane}</span>
          <div>
            {own.map(({ call, start, end, from }) => (
              <a
                class={lane === WAITING ? "wait" : STATUS_TONE[call.status]}
                href={messageLink(session_id, call.uuid)}
                title={describe(call, lane, end - start)}
                tabIndex={-1}
                style={{ "--from": percent(from, whole), "--length": percent(end - start, whole) }}
              />
            ))}
          </div>
        </div>
      ))}
      <div class="axis caption">
        <time>{clock(first)}</time>
        {skipped > 0 && <span>Pauses are shortened</span>}
        <time>{clock(reached)}</time>
      </div>
    </section>
  );
}

/** A call's waits, and the stretches between them in which it ran. */
function marksOf(call: Api.Call): Mark[] {
  if (call.started_at == null) return [];
  const waits = call.waits.map(([start, end]) => ({ lane: WAITING, call, start, end }));
  const [lane, began] = [words(call.category), call.started_at];
  if (call.seconds == null)
    return waits.length ? waits : [{ lane, call, start: began, end: began }];
  const inner = waits.filter(({ start }) => start >= began);
  const starts = [began, ...inner.map(({ end }) => end)];
  const ends = [...inner.map(({ start }) => start), call.ended_at ?? began];
  return [...waits, ...starts.map((start, at) => ({ lane, call, start, end: ends[at] }))];
}

function describe({ name, summary, status, seconds }: Api.Call, lane: string, length: number) {
  if (lane === WAITING) return `${name} ${summary}: waited for you, ${elapsed(length)}`;
  return `${name} ${summary}: ${status}${seconds == null ? "" : `, ${elapsed(seconds)}`}`;
}
