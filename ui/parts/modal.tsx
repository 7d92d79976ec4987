// A <dialog> that is open for as long as it is rendered.

import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { OfflineBanner, dialogs } from "./offline";

/** Where the press began: a selection dragged out of the dialog is no click outside it. */
let pressed: EventTarget | null = null;
addEventListener("pointerdown", ({ target }) => (pressed = target), true);

/** The kinds whose content has an `autofocus` of its own. */
const OWN_FOCUS = ["palette", "form", "drawer"];

interface Props {
  /** Its class, which also names it to `useKeys`. */
  kind: string;
  label: string;
  /** Esc and a click on the backdrop only ask: this decides whether the dialog goes. */
  dismiss: () => void;
  children: ComponentChildren;
}

export function Modal({ kind, label, dismiss, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const before = document.activeElement;
    dialog.current?.showModal();
    dialogs.value = [...dialogs.peek(), id];
    return () => {
      dialogs.value = dialogs.peek().filter((it) => it !== id);
      // A dialog that is removed, unlike one that is closed, does not hand the focus back.
      queueMicrotask(() => {
        if (before instanceof HTMLElement && document.activeElement === document.body)
          before.focus({ preventScroll: true });
      });
    };
  }, []);
  const ask = (event: Event) => {
    event.preventDefault();
    dismiss();
  };
  return (
    <dialog
      ref={dialog}
      class={kind}
      aria-label={label}
      // Chromium ignores a second refusal of `cancel` in a row, so the key is taken before that.
      onKeyDown={(event) => {
        if (event.key === "Escape" && !event.defaultPrevented && !event.isComposing) ask(event);
      }}
      onCancel={ask}
      onClose={({ currentTarget }) => currentTarget.isConnected && currentTarget.showModal()}
      onClick={({ target, currentTarget }) => {
        if (target === currentTarget && pressed === currentTarget) dismiss();
      }}
    >
      <div class="sheet" tabIndex={-1} autofocus={!OWN_FOCUS.includes(kind)}>
        <OfflineBanner dialog={id} />
        {children}
      </div>
    </dialog>
  );
}
