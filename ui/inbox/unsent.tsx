// Text that was typed for a request which then left.

import { store } from "../core/store";
import { copy } from "../core/toast";
import { Icon } from "../parts/icons";
import { discardDraft, unsentDrafts } from "./drafts";

/** Every agent's, or only those of `sessionId`. */
export function Unsent({ sessionId }: { sessionId?: string }) {
  const shown = unsentDrafts().filter((it) => !sessionId || store.same(it.session_id, sessionId));
  return (
    <>
      {shown.map(({ id, summary, text }) => (
        <section key={id} class="unsent notice warn" aria-label="Text that was not sent">
          <Icon name="warning" />
          <div class="grow">
            <p>Your text was not sent, as the request “{summary}” is no longer open.</p>
            <p class="verbatim">{text}</p>
          </div>
          <button class="button" onClick={() => copy(text, "your text")}>
            Copy
          </button>
          <button class="button quiet" data-decides onClick={() => discardDraft(id)}>
            Discard
          </button>
        </section>
      ))}
    </>
  );
}
