// Lines added and removed, and the links that open a session's changes.

import { compact, count } from "../core/format";
import { here } from "../core/router";
import "./lines.css";

/** The Changes view opens over whichever page is open. */
export const changesAddress = (sessionId: string) => here({ changes: sessionId });

export const Lines = ({ added, removed }: { added: number; removed: number }) => (
  <span class="lines">
    <span class="good">+{compact(added)}</span> <span class="bad">−{compact(removed)}</span>
  </span>
);

/** For a row or a card. It shows once the session has changed something. */
export function LinesLink({ agent }: { agent: Api.Agent | undefined }) {
  if (!agent?.lines) return null;
  return (
    <a
      class="tag lines-link"
      href={changesAddress(agent.session_id)}
      title={`Review the changes to ${count(agent.lines.files, "file")}`}
      draggable={false}
    >
      <span class="unseen-text">Changes: </span>
      <Lines {...agent.lines} />
    </a>
  );
}

export function ChangesButton({ agent, quiet }: { agent: Api.Agent | undefined; quiet?: boolean }) {
  if (!agent?.worktree && !agent?.branch) return null;
  return (
    <a class={quiet ? "button quiet" : "button"} href={changesAddress(agent.session_id)}>
      Changes {agent.lines && <Lines {...agent.lines} />}
    </a>
  );
}
