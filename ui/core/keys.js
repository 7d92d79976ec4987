// Keyboard shortcuts. Views bind theirs while they are on the page, and `?` and the palette list
// whatever is bound, so the help can't drift from the keys.

/**
 * @typedef {object} Shortcut
 * @property {string[]} keys any of them; "g h" is one key after another
 * @property {string} does
 * @property {(event?: KeyboardEvent) => unknown} run returns false to pass the key on
 * @property {boolean} [command] also offered in the palette
 * @typedef {{title: string, owner: HTMLElement, shortcuts: Shortcut[]}} Scope
 */

const SEQUENCE_MS = 1500;

/** Newest first, so that a page's keys come before the shell's. @type {Scope[]} */
export const scopes = [];
let prefix = { key: "", at: 0 };

/** @param {HTMLElement & {signal: AbortSignal}} owner @param {string} title @param {Shortcut[]} shortcuts */
export function bind(owner, title, shortcuts) {
  const scope = { title, owner, shortcuts };
  scopes.unshift(scope);
  owner.signal.addEventListener("abort", () => scopes.splice(scopes.indexOf(scope), 1));
}

/** Move the focus `by` places along `items`. @param {HTMLElement[]} items @param {number} by */
export function step(items, by) {
  const at = items.findIndex((item) => item.contains(document.activeElement));
  const next = items[at < 0 ? 0 : Math.max(0, Math.min(items.length - 1, at + by))];
  next?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: "nearest", inline: "nearest" });
  return next;
}

export const MODIFIER = /Mac|iPhone|iPad/.test(navigator.userAgent) ? "⌘" : "Ctrl";

/** For a form's `onkeydown`: Ctrl-Enter submits. @param {KeyboardEvent} event */
export function submitOnModEnter(event) {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  /** @type {HTMLFormElement} */ (event.currentTarget).requestSubmit();
}

addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.isComposing || event.key === "Shift") return;
  const target = /** @type {HTMLElement} */ (event.target);
  // AltGr, which some layouts need for `[` and `]`, reports both Ctrl and Alt.
  const chord = (event.ctrlKey && !event.altKey) || event.metaKey;
  const typing = target.matches("input, textarea, select");
  const dialog = [...document.querySelectorAll("dialog[open]")].at(-1);
  if (typing && event.key === "Escape" && !dialog) return target.blur();
  if ((typing && !chord) || (event.altKey && /^(Arrow|[a-z]$)/.test(event.key))) return;
  const activates = event.key === "Enter" || event.key === " ";
  if (activates && target.matches(event.key === " " ? "button, summary" : "a, button, summary"))
    return;

  let name = event.key === " " ? "Space" : event.key;
  if (chord) name = `${MODIFIER}+${name.toUpperCase()}`;
  if (event.timeStamp - prefix.at < SEQUENCE_MS && prefix.key) name = `${prefix.key} ${name}`;
  prefix = { key: "", at: 0 };

  // Behind a modal dialog, the page's keys are off.
  const reachable = scopes.filter(({ owner }) => !dialog || dialog.parentElement === owner);
  for (const { keys, run } of reachable.flatMap((scope) => scope.shortcuts)) {
    if (keys.includes(name) && run(event) !== false) return event.preventDefault();
    if (keys.some((key) => key.startsWith(`${name} `))) prefix = { key: name, at: event.timeStamp };
  }
});
