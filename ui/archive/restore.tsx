// What stands below an archived chat, in the place of the reply box.

import { call } from "../core/api";
import { useAction } from "../core/hooks";
import { store } from "../core/store";
import { atDesk } from "../devices/viewer";
import { FormError } from "../parts/feedback";
import "./archive.css";

export function ArchivedFoot({ chat, onRestored }: { chat: Api.Chat; onRestored: () => void }) {
  const action = useAction();
  const restore = () =>
    action.run(async () => {
      await call("POST /api/cognition/chat/{id}/restore", { id: chat.session_id });
      onRestored();
    });
  return (
    <div>
      <div class="line archived-foot">
        <span class="caption">
          {store.labelOf(chat.agent)} no longer has this chat. You are reading the hub's copy.
        </span>
        {atDesk() && (
          <button
            class="button"
            title="Put its files back, so that it can go on"
            aria-disabled={action.busy.value || undefined}
            data-decides
            onClick={restore}
          >
            Restore
          </button>
        )}
      </div>
      <FormError error={action.error.value} />
    </div>
  );
}
