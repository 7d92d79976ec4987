// Says once, after an upgrade, that the hub now keeps copies of chats.

import { call } from "../core/api";
import { store } from "../core/store";
import { attempt } from "../core/toast";
import { atDesk } from "../devices/viewer";
import "./archive.css";

export function ArchiveNotice() {
  const text = store.archiveNotice;
  if (!text.value || !atDesk()) return null;
  const dismiss = async () => {
    if (await attempt(call("DELETE /api/archive/notice"))) text.value = null;
  };
  return (
    <aside class="line archive-notice" aria-label="New in this version">
      <p class="grow">
        {text.value.split("`").map((part, index) => (index % 2 ? <code>{part}</code> : part))}
      </p>
      <button class="button" onClick={dismiss}>
        Got it
      </button>
    </aside>
  );
}
