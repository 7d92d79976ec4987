// Keyboard shortcuts. Components bind theirs while they are on the page, and `?` and the palette
// list whatever is bound, so the help can't drift from the keys.
//
// Stray text runs shortcuts too, so one without a modifier must decide nothing. See typing.ts.

import { useLayoutEffect, useMemo } from "preact/hooks";
import { MODIFIER, isChord, isModEnter, leaveBox, noteOpenedByLetter } from "./typing";

export { MODIFIER, isModEnter };

export interface Shortcut {
  /** Any of them. "g h" is one key after another, and `${MODIFIER}+ENTER` is a chord. */
  keys: string[];
  does: string;
  /** Returns false to pass the key on. */
  run: (event?: KeyboardEvent) => unknown;
  /** Whether the palette offers it too. */
  command?: boolean;
  /** Whether it puts the focus into a form, which Enter alone must then not submit. */
  opensForm?: boolean;
}

export interface Scope {
  title: string;
  shortcuts: Shortcut[];
  /** The kind of modal dialog in which the keys work. Behind any other, they are off. */
  dialog?: string;
  order: number;
}

const SEQUENCE_MS = 1500;
// A letter that is no shortcut shows that the user is writing. The keys are off until a pause this long.
const PAUSE_MS = 1000;

/** Newest first, so that a page's keys come before the shell's. */
export const scopes: Scope[] = [];
let prefix = { key: "", at: 0 };
let wroteAt = -Infinity;

/** Bind `shortcuts` while the component is on the page. */
export function useKeys(
  title: string,
  shortcuts: Shortcut[],
  { dialog }: { dialog?: string } = {},
) {
  const scope = useMemo(() => ({ order: nextOrder() }) as Scope, []);
  Object.assign(scope, { title, shortcuts, dialog });
  useLayoutEffect(() => addScope(scope), []);
}

let made = 0;
const nextOrder = () => made++;

function addScope(scope: Scope) {
  scopes.push(scope);
  scopes.sort((a, b) => b.order - a.order);
  return () => void scopes.splice(scopes.indexOf(scope), 1);
}

/** The elements that match `selector`, as a list. */
export const findAll = (within: ParentNode | null | undefined, selector: string) => [
  ...(within?.querySelectorAll<HTMLElement>(selector) ?? []),
];

/** Move the focus `by` places along `items`. */
export function step(items: HTMLElement[], by: number): HTMLElement | undefined {
  const at = items.findIndex((item) => item.contains(document.activeElement));
  const next = items[at < 0 ? 0 : Math.max(0, Math.min(items.length - 1, at + by))];
  next?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: "nearest", inline: "nearest" });
  return next;
}

/** For a form's `onKeyDown`: Ctrl-Enter submits. */
export function submitOnModEnter(event: KeyboardEvent) {
  if (!isModEnter(event)) return;
  event.preventDefault();
  (event.currentTarget as HTMLFormElement).requestSubmit();
}

addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.isComposing || event.key === "Shift") return;
  const target = event.target as HTMLElement;
  const chord = isChord(event);
  const typing = target.matches("input, textarea, select");
  const dialog = findAll(document, "dialog[open]").at(-1);
  if (typing && event.key === "Escape" && !dialog) return target.blur();
  if ((typing && !chord) || (event.altKey && /^(Arrow|[a-z]$)/.test(event.key))) return;
  const isText = !chord && /^(.|Enter|Tab|Backspace)$/u.test(event.key);
  const writing = isText && event.timeStamp - wroteAt < PAUSE_MS;
  wroteAt = writing ? event.timeStamp : -Infinity;
  if (writing) return event.preventDefault();
  const activates = event.key === "Enter" || event.key === " ";
  if (activates && target.matches(event.key === " " ? "button, summary" : "a, button, summary"))
    return;

  let name = event.key === " " ? "Space" : event.key;
  if (chord) name = `${MODIFIER}+${name.toUpperCase()}`;
  else if (event.timeStamp - prefix.at < SEQUENCE_MS && prefix.key) name = `${prefix.key} ${name}`;
  prefix = { key: "", at: 0 };

  const reachable = scopes.filter((it) => !dialog || dialog.classList.contains(it.dialog ?? ""));
  for (const { keys, run, opensForm } of reachable.flatMap((scope) => scope.shortcuts)) {
    if (keys.includes(name) && run(event) !== false) {
      leaveBox();
      if (opensForm) noteOpenedByLetter();
      return event.preventDefault();
    }
    if (keys.some((key) => key.startsWith(`${name} `))) prefix = { key: name, at: event.timeStamp };
  }
  const known =
    prefix.key || reachable.some((it) => it.shortcuts.some(({ keys }) => keys.includes(name)));
  if (isText && !known && /^\p{L}$/u.test(event.key)) wroteAt = event.timeStamp;
});
addEventListener("pointerdown", () => (wroteAt = -Infinity));
