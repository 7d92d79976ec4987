// Shows the last toast for a moment.

import { useLayoutEffect, useRef } from "preact/hooks";
import { lastToast } from "../core/toast";
import { Icon } from "../parts/icons";

const SHOWN_MS = { short: 2500, long: 8000 };

export function Toast() {
  const box = useRef<HTMLDivElement>(null);
  const toast = lastToast.value;
  useLayoutEffect(() => {
    if (!toast) return;
    // Shown anew each time, which puts it above a dialog that opened since.
    box.current?.togglePopover(false);
    box.current?.togglePopover(true);
    const hide = () => box.current?.togglePopover(false);
    const timer = setTimeout(hide, SHOWN_MS[toast.failed || toast.long ? "long" : "short"]);
    return () => clearTimeout(timer);
  }, [toast]);
  return (
    <div id="toast" popover="manual" role="status" class={toast?.failed ? "failed" : ""} ref={box}>
      {toast && <Icon name={toast.failed ? "warning" : "check"} />}
      <span>{toast?.message}</span>
    </div>
  );
}
