// The browser tab: its title and its icon carry the number of agents that need you.

const link = document.querySelector("link[rel=icon]") as HTMLLinkElement;
const plainIcon = link.href;

function badge(fill: string, text: string) {
  const svg =
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32"><rect width="32" height="32" rx="8" fill="${fill}"/>` +
    `<text x="16" y="24" font-family="sans-serif" font-size="23" font-weight="700" text-anchor="middle" fill="#241700">${text}</text></svg>`;
  return `data:image/svg+xml,${encodeURIComponent(svg)}`;
}

export function showInTab(subject: string, waiting: number, stale: boolean) {
  const prefix = stale ? "(offline) " : waiting ? `(${waiting}) ` : "";
  const title = prefix + [subject, "Agent Hub"].filter(Boolean).join(" · ");
  const icon = stale
    ? badge("#b7bac6", "?")
    : waiting
      ? badge("#f0a020", waiting > 9 ? "9+" : String(waiting))
      : plainIcon;
  if (document.title !== title) document.title = title;
  if (link.href !== icon) link.href = icon;
}
