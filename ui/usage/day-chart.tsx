// A column for each day, or for each month of a long time. A table holds the same figures.

import { useSignal } from "@preact/signals";
import { type Bar, BarTable } from "./breakdown";
import { amount } from "./cost";
import { axisLabel, showsTokens, sizeOf, tokens, tokensOf, total } from "./measure";

const DAY_MS = 86_400_000;
const MAX_DAYS = 120;
const MAX_MONTHS = 120;

/** The days are the hub's own. They are handled as UTC, so that no browser's zone shifts them. */
function columnsOf({ rows, since, today }: Api.UsageReport) {
  const days = rows.flatMap(({ key }) => key ?? []);
  const first = Date.parse(since ?? days[0] ?? today);
  const last = Math.max(Date.parse(today), Date.parse(days.at(-1) ?? today));
  const monthly = (last - first) / DAY_MS > MAX_DAYS;
  const length = monthly ? "2026-01".length : "2026-01-31".length;
  const groups = Map.groupBy(rows, ({ key }) => key?.slice(0, length));
  const bars = new Map<string, Bar>();
  for (let at = last; at >= first && (!monthly || bars.size < MAX_MONTHS); at -= DAY_MS) {
    const key = new Date(at).toISOString().slice(0, length);
    if (bars.has(key)) continue;
    const [, day, month, year] = new Date(at).toUTCString().split(" ");
    const label = monthly ? `${month} ${year}` : `${month} ${Number(day)}`;
    bars.set(key, { label, sum: total(groups.get(key) ?? []) });
  }
  return { unit: monthly ? "Month" : "Day", bars: [...bars.values()].reverse() };
}

/** The next round number, whose half is round too. */
function ceiling(size: number) {
  const least = Math.max(size, showsTokens() ? 2 : 0.02);
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 4, 6, 8].find((step) => step * power >= least) ?? 10);
}

const describe = ({ label, sum }: Bar) =>
  `${label}: ${amount(sum)}, ${tokens(tokensOf(sum))} tokens`;

export function DayChart({ report }: { report: Api.UsageReport }) {
  const pointed = useSignal<number | undefined>(undefined);
  const { unit, bars } = columnsOf(report);
  const highest = bars.reduce((a, b) => (sizeOf(b.sum) > sizeOf(a.sum) ? b : a));
  const top = ceiling(sizeOf(highest.sum));
  const title = `By ${unit.toLowerCase()}`;
  const marks = new Set([0, Math.floor((bars.length - 1) / 2), bars.length - 1]);
  return (
    <section class="panel day-chart" aria-label={title}>
      <header class="line">
        <h2 class="grow">{title}</h2>
        <span class="muted">{describe(bars[pointed.value ?? -1] ?? bars[bars.length - 1])}</span>
      </header>
      <div class="plot" role="img" aria-label={`Columns. The highest is ${describe(highest)}.`}>
        <div class="plot-scale">
          {[top, top / 2, 0].map((size) => (
            <span>{axisLabel(size)}</span>
          ))}
        </div>
        <div class="plot-columns" onMouseLeave={() => (pointed.value = undefined)}>
          {bars.map(({ sum }, index) => (
            <div onPointerEnter={() => (pointed.value = index)}>
              {sizeOf(sum) > 0 && (
                <div class="usage-bar" style={{ height: `${(100 * sizeOf(sum)) / top}%` }} />
              )}
            </div>
          ))}
        </div>
        <div class="plot-days">
          {[...marks].map((index) => (
            <span>{bars[index].label}</span>
          ))}
        </div>
      </div>
      <details>
        <summary class="link">As a table</summary>
        <BarTable name={unit} bars={bars.filter(({ sum }) => tokensOf(sum)).reverse()} />
      </details>
    </section>
  );
}
