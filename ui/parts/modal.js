// A <dialog> that is open for as long as a view describes it.

import { h } from "../core/dom.js";

/** @import {Content} from "../core/dom.js" */

class Opener extends HTMLElement {
  connectedCallback() {
    const dialog = /** @type {HTMLDialogElement} */ (this.parentElement);
    const before = document.activeElement;
    queueMicrotask(() => dialog.isConnected && !dialog.open && dialog.showModal());
    // A dialog that is removed, unlike one that is closed, does not hand the focus back.
    this.disconnected = () => {
      if (before instanceof HTMLElement && document.activeElement === document.body) {
        before.focus({ preventScroll: true });
      }
    };
  }

  disconnected = () => {};

  disconnectedCallback() {
    queueMicrotask(this.disconnected);
  }
}
customElements.define("hub-opener", Opener);

/** Where the press began: a selection dragged out of the dialog is no click outside it. @type {EventTarget | null} */
let pressed = null;
addEventListener("pointerdown", ({ target }) => (pressed = target), true);

/**
 * Esc and a click on the backdrop only ask: `dismiss` decides whether the dialog goes.
 * @param {{kind: string, label: string, dismiss: () => void}} options
 * @param {Content[]} content
 */
export function modal({ kind, label, dismiss }, ...content) {
  return h(
    `dialog.${kind}`,
    {
      "aria-label": label,
      // Chromium ignores a second refusal of `cancel` in a row, so the key is taken before that.
      onkeydown(/** @type {KeyboardEvent} */ event) {
        if (event.key !== "Escape" || event.defaultPrevented || event.isComposing) return;
        event.preventDefault();
        dismiss();
      },
      oncancel(/** @type {Event} */ event) {
        event.preventDefault();
        dismiss();
      },
      onclose(/** @type {Event} */ { currentTarget }) {
        const dialog = /** @type {HTMLDialogElement} */ (currentTarget);
        if (dialog.isConnected) dialog.showModal();
      },
      onclick(/** @type {MouseEvent} */ { target, currentTarget }) {
        if (target === currentTarget && pressed === currentTarget) dismiss();
      },
    },
    h("hub-opener", { hidden: true }),
    h("div.sheet", { tabindex: -1, autofocus: kind !== "palette" && kind !== "form" }, content),
  );
}
