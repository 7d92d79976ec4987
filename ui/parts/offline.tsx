// The banner that says that the page is out of date.

import { signal } from "@preact/signals";
import { store } from "../core/store";
import { away } from "../devices/viewer";
import { Icon } from "./icons";

/** The open modal dialogs, oldest first. They cover the page, so the top one shows the banner. */
export const dialogs = signal<string[]>([]);

export function OfflineBanner({ dialog }: { dialog?: string }) {
  if (!store.stale.value || dialogs.value.at(-1) !== dialog) return null;
  return (
    <div class="banner" role="alert">
      <Icon name="warning" />
      {store.status.value === "unauthorized" ? (
        <>
          This browser is no longer signed in. Run <code>agent-hub open</code> for a new link.
        </>
      ) : away ? (
        <>
          <b>Can't reach your hub, so this page is out of date.</b> It keeps trying.
        </>
      ) : (
        <>
          <b>The daemon is not answering, so this page is out of date.</b> It reconnects by itself
          once <code>agent-hub serve</code> runs.
        </>
      )}
    </div>
  );
}
