// A cost, wherever one is shown. It is always called an estimate.

export type Priced = Pick<Api.Agent, "cost_usd" | "unpriced">;

export const ESTIMATE = "estimate at list prices";

export function dollars(usd: number) {
  if (usd > 0 && usd < 0.005) return "<$0.01";
  return `$${usd.toFixed(2).replace(/\B(?=(\d{3})+\.)/g, ",")}`;
}

/** A `+` marks a sum that lacks the models without a price. */
export function amount({ cost_usd, unpriced }: Priced) {
  return cost_usd == null ? "N/A" : dollars(cost_usd) + (unpriced.length ? "+" : "");
}

export const isKnown = (it: Priced) => it.cost_usd != null || it.unpriced.length > 0;

export const lacking = ({ unpriced }: Priced) =>
  unpriced.length ? `no price for ${unpriced.join(", ")}` : "";

const basis = (it: Priced) =>
  [it.cost_usd != null && ESTIMATE, lacking(it)].filter(Boolean).join("; ");

/** For a line with little room. It shows nothing until something was used. */
export function Cost({ of }: { of: Priced }) {
  if (!isKnown(of)) return null;
  return (
    <span class="cost" title={`Cost: ${basis(of)}`}>
      {of.cost_usd == null ? "Cost N/A" : `${amount(of)} est.`}
    </span>
  );
}

/** The value of a row of facts. */
export const costFact = (it: Priced) =>
  isKnown(it) && (
    <>
      {amount(it)} <span class="muted">{basis(it)}</span>
    </>
  );
