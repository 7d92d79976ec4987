// Text is never a decision. These listeners run before all others, and keep three rules:
//
// - A button marked `data-decides` ignores Enter and Space. It takes a click, or Ctrl-Enter.
// - When a box vanishes while the user types in it, the rest of the text goes nowhere.
// - A form that a letter has opened is submitted by a click or Ctrl-Enter, and not by more text.

import { toast } from "./toast";

export const MODIFIER = /Mac|iPhone|iPad/.test(navigator.userAgent) ? "⌘" : "Ctrl";

/** AltGr, which some layouts need for ordinary characters, reports both Ctrl and Alt. */
export const isChord = (event: KeyboardEvent) => (event.ctrlKey && !event.altKey) || event.metaKey;

/** Ctrl-Enter, pressed anew. A key that is held down would go on to the next request. */
export const isModEnter = (event: KeyboardEvent) =>
  event.key === "Enter" && isChord(event) && !event.repeat && !event.isComposing;

/** Where the user is writing, until they leave it by a key, a click or the back button. */
let box: Element | null = null;
export const leaveBox = () => (box = null);

/** Count `element` as being written in, though no text has reached it yet. */
export function enterBox(element: Element) {
  box = element;
}

/** Whether the last form was opened by a letter, which may have been the start of a sentence. */
let openedByLetter = false;
export const noteOpenedByLetter = () => (openedByLetter = true);

function guardSubmit(event: Event) {
  if (!openedByLetter) return;
  event.preventDefault();
  event.stopImmediatePropagation();
  toast(`Click the button, or press ${MODIFIER}+Enter.`);
}

function guardVanishedBox(event: KeyboardEvent) {
  const vanished = box && !box.isConnected;
  if (!vanished) {
    if (["Enter", "Tab", "Escape"].includes(event.key) || isChord(event)) leaveBox();
    return;
  }
  if (isChord(event) && event.key !== "Enter") return;
  if (event.key === "Escape") {
    leaveBox();
    toast("The keys are on again.");
  } else if (event.key.length === 1 || ["Enter", "Tab"].includes(event.key)) {
    toast("The box that you were typing in has gone. Click or press Esc to use the keys again.", {
      failed: true,
    });
  } else return;
  event.preventDefault();
  event.stopImmediatePropagation();
}

function guardDecision(event: KeyboardEvent) {
  const button = (event.target as Element).closest?.<HTMLElement>("[data-decides]");
  if (!button || (event.key !== "Enter" && event.key !== " ")) return;
  // Space presses a button when it is let go, so both halves of the key are taken.
  event.preventDefault();
  event.stopImmediatePropagation();
  if (event.type !== "keydown") return;
  if (isModEnter(event)) button.click();
  else toast(`Typing decides nothing. Click the button, or press ${MODIFIER}+Enter.`);
}

addEventListener(
  "input",
  ({ target }) => target instanceof Element && !target.matches("select") && enterBox(target),
  true,
);
addEventListener("pointerdown", leaveBox, true);
addEventListener("popstate", leaveBox);
addEventListener("pointerdown", () => (openedByLetter = false), true);
addEventListener(
  "keydown",
  (event) => (isModEnter(event) || event.key === "Escape") && (openedByLetter = false),
  true,
);
addEventListener("submit", guardSubmit, true);
addEventListener("keydown", guardVanishedBox, true);
addEventListener("keydown", guardDecision, true);
addEventListener("keyup", guardDecision, true);
