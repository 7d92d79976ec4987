// A table whose rows are bars: what each project, model, agent or task used.

import { useSignal } from "@preact/signals";
import { amount, lacking } from "./cost";
import { type Sum, sizeOf, tokens, tokensOf } from "./measure";

const FOLDED_ROWS = 8;

export interface Bar {
  label: string;
  /** The whole name, where the label shortens it. */
  title?: string;
  href?: string;
  /** It stands for all that belongs to none of the others. */
  rest?: boolean;
  sum: Sum;
}

export function Breakdown({ name, bars }: { name: string; bars: Bar[] }) {
  const open = useSignal(false);
  const named = bars.filter((it) => !it.rest).sort((a, b) => sizeOf(b.sum) - sizeOf(a.sum));
  const shown = open.value ? named : named.slice(0, FOLDED_ROWS);
  const title = `By ${name.toLowerCase()}`;
  return (
    <section class="panel breakdown" aria-label={title}>
      <h2>{title}</h2>
      <BarTable name={name} bars={[...shown, ...bars.filter((it) => it.rest)]} />
      {named.length > FOLDED_ROWS && (
        <button class="link" aria-expanded={open.value} onClick={() => (open.value = !open.value)}>
          {open.value ? "Show fewer" : `Show all ${named.length}`}
        </button>
      )}
    </section>
  );
}

export function BarTable({ name, bars }: { name: string; bars: Bar[] }) {
  const largest = Math.max(...bars.map((it) => (it.rest ? 0 : sizeOf(it.sum)))) || 1;
  return (
    <table class="bar-table">
      <thead>
        <tr>
          <th scope="col">{name}</th>
          <th scope="col">Tokens</th>
          <th scope="col">Est. cost</th>
        </tr>
      </thead>
      <tbody>
        {bars.map(({ label, title, href, rest, sum }) => (
          <tr class={rest ? "muted" : undefined}>
            <th scope="row" title={title ?? label}>
              <div class="clip">{href ? <a href={href}>{label}</a> : label}</div>
              {!rest && sizeOf(sum) > 0 && (
                <div class="usage-bar" style={{ width: `${(100 * sizeOf(sum)) / largest}%` }} />
              )}
            </th>
            <td class="muted">{tokens(tokensOf(sum))}</td>
            <td title={lacking(sum) || undefined}>{amount(sum)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
