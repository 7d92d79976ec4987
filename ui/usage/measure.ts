// What the charts measure: cost, or tokens, which models without a price have too.

import { compact } from "../core/format";
import { param } from "../core/router";
import { dollars } from "./cost";

export type Sum = Pick<Api.UsageRow, "cost_usd" | "unpriced" | "input_tokens" | "output_tokens">;

export const showsTokens = () => param("show") === "tokens";
export const tokensOf = (it: Sum) => it.input_tokens + it.output_tokens;
export const sizeOf = (it: Sum) => (showsTokens() ? tokensOf(it) : (it.cost_usd ?? 0));
export const tokens = (number: number) =>
  number < 999_950_000 ? compact(number) : `${+(number / 1e9).toFixed(1)}B`;
export const axisLabel = (size: number) =>
  showsTokens() ? tokens(size) : dollars(size).replace(".00", "");

export function total(sums: Sum[]): Sum {
  const sum = (value: (it: Sum) => number) => sums.reduce((all, it) => all + value(it), 0);
  const unknown = sums.length > 0 && sums.every((it) => it.cost_usd == null);
  return {
    cost_usd: unknown ? null : sum((it) => it.cost_usd ?? 0),
    unpriced: [...new Set(sums.flatMap((it) => it.unpriced))],
    input_tokens: sum((it) => it.input_tokens),
    output_tokens: sum((it) => it.output_tokens),
  };
}
