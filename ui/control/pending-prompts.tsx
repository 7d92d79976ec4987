// The prompts that wait for the agent, and those that were not sent.

import { call } from "../core/api";
import type { Resource } from "../core/resource";
import { attempt } from "../core/toast";
import { atDesk } from "../devices/viewer";

interface Props {
  run: Resource<Api.RunStatus>;
  canSend: boolean;
  onSend: (prompt: Api.PendingPrompt) => unknown;
  /** Takes the text of a prompt that has left the list, for the user to change. */
  onEdit: (text: string) => void;
}

export function PendingPrompts({ run, canSend, onSend, onEdit }: Props) {
  if (!run.value?.prompts.length) return null;
  const { prompts } = run.value;
  const remove = ({ id, session_id }: Api.PendingPrompt) =>
    attempt(
      call("DELETE /api/sessions/{id}/prompts/{prompt}", { id: session_id, prompt: `${id}` }),
    );
  return (
    <ul class="pending-prompts" aria-label="Prompts that the agent does not have">
      {prompts.map((prompt) => {
        const queued = prompt.state === "queued";
        return (
          <li key={prompt.id}>
            <p class="verbatim" tabIndex={0}>
              {prompt.text}
            </p>
            <div class="line wrap">
              <span class={queued ? "tag" : "tag warn"}>{queued ? "Queued" : "Not sent"}</span>
              {prompt.way === "peer" && <span class="tag">As a peer</span>}
              <span class="grow caption">{prompt.reason}</span>
              {!queued && canSend && atDesk() && (
                <button class="button" data-decides onClick={() => onSend(prompt)}>
                  Send again
                </button>
              )}
              {!(queued && prompt.handed_at) && (
                <>
                  <button
                    class="button quiet"
                    data-decides
                    onClick={async () => (await remove(prompt)) && onEdit(prompt.text)}
                  >
                    Edit
                  </button>
                  <button class="button quiet" data-decides onClick={() => remove(prompt)}>
                    Discard
                  </button>
                </>
              )}
            </div>
          </li>
        );
      })}
    </ul>
  );
}
