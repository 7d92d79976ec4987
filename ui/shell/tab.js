// The browser tab: its title and its icon carry the number of agents that wait for you.

const link = /** @type {HTMLLinkElement} */ (document.querySelector("link[rel=icon]"));
const plainIcon = link.href;

/** @param {string} fill @param {string} text */
function badge(fill, text) {
  const svg =
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32"><rect width="32" height="32" rx="8" fill="${fill}"/>` +
    `<text x="16" y="24" font-family="sans-serif" font-size="23" font-weight="700" text-anchor="middle" fill="#241700">${text}</text></svg>`;
  return `data:image/svg+xml,${encodeURIComponent(svg)}`;
}

/** @param {{subject: string, inNeed: Api.Agent[], stale: boolean}} state */
export function showInTab({ subject, inNeed, stale }) {
  // A finished turn can wait, so it gets a dot and does not count.
  const waiting = inNeed.filter(({ unseen }) => !unseen).length;
  const prefix = stale ? "(offline) " : waiting ? `(${waiting}) ` : inNeed.length ? "• " : "";
  const title = prefix + [subject, "Agent Hub"].filter(Boolean).join(" · ");
  const icon = stale
    ? badge("#b7bac6", "?")
    : waiting
      ? badge("#f0a020", waiting > 9 ? "9+" : String(waiting))
      : plainIcon;
  if (document.title !== title) document.title = title;
  if (link.href !== icon) link.href = icon;
}
