// Changing a decision. The new answer becomes an entry that supersedes the old one.

import { useLayoutEffect, useRef } from "preact/hooks";
import { call } from "../core/api";
import { useDraft } from "../core/drafts";
import { useAction } from "../core/hooks";
import { submitOnModEnter } from "../core/keys";
import { toast } from "../core/toast";
import { FormError } from "../parts/feedback";

type Props = {
  sessionId: string;
  id: string;
  answer: string;
  /** The entry that has superseded this one. An open form stays, so that its text is not lost. */
  successor?: string;
  onAmended: () => unknown;
};

export function Amend({ sessionId, id, answer, successor, onAmended }: Props) {
  const draft = useDraft<string | null>(`amend:${sessionId}:${id}`, null);
  const { busy, error, run } = useAction();
  const field = useRef<HTMLTextAreaElement>(null);
  const opener = useRef<HTMLButtonElement>(null);
  // A form that comes back with its draft must not take the focus.
  const toggled = useRef(false);
  const open = draft.value !== null;
  useLayoutEffect(() => {
    if (!toggled.current) return;
    (field.current ?? opener.current)?.focus();
    field.current?.select();
  }, [open]);

  function show(text: string | null) {
    toggled.current = true;
    [draft.value, error.value] = [text, undefined];
  }

  function submit(event: Event) {
    event.preventDefault();
    run(async () => {
      const body = { id, answer: draft.value ?? "" };
      const entry = await call("POST /api/ledger/{id}/amend", { id: sessionId }, body);
      show(null);
      toast(`${entry.id} now supersedes ${id}`);
      onAmended();
    });
  }

  if (!open) {
    return successor ? null : (
      <button class="button" ref={opener} aria-label={`Amend ${id}`} onClick={() => show(answer)}>
        Amend
      </button>
    );
  }
  return (
    <form class="stack" onSubmit={submit} onKeyDown={submitOnModEnter}>
      <textarea
        ref={field}
        rows={2}
        aria-label={`New answer for ${id}`}
        value={draft.value ?? ""}
        onInput={({ currentTarget }) => (draft.value = currentTarget.value)}
      />
      {successor && !busy.value && (
        <p class="notice warn" role="status">
          {successor} has superseded this decision meanwhile. To change it again, amend {successor}.
        </p>
      )}
      <FormError error={error.value} />
      <div class="line wrap">
        <button class="button primary" data-decides disabled={busy.value || Boolean(successor)}>
          Save amendment
        </button>
        <button class="button" type="button" onClick={() => show(null)}>
          Cancel
        </button>
        <span class="caption">The old answer stays on record. The agent is not told.</span>
      </div>
    </form>
  );
}
