// A task's commits, each file of which unfolds to its diff.

import { Fragment } from "preact";
import { call } from "../core/api";
import { when } from "../core/format";
import { useResource } from "../core/hooks";
import { here, param } from "../core/router";
import { Loading, Problem } from "../parts/feedback";
import { Icon } from "../parts/icons";
import { Rendered } from "../parts/rendered";

export function Commits({ task: { id, project, commits } }: { task: Api.TaskDetail }) {
  if (!commits.length) {
    return (
      <p class="muted">
        No commits yet. After <code>agent-hub hooks install --git</code>, each commit by the task's
        owner shows here.
      </p>
    );
  }
  return commits.toReversed().map(({ sha, subject, files, at }) => (
    <section key={sha} class="commit">
      <h3 class="line">
        <Icon name="commit" />
        <span class="grow">{subject}</span>
        <code class="muted">{sha.slice(0, 7)}</code>
        {at && <time class="muted">{when(at)}</time>}
      </h3>
      {files.map((file) => {
        const open = param("sha") === sha && param("file") === file;
        const href = here(open ? { sha: null, file: null } : { sha, file });
        return (
          <Fragment key={file}>
            <a class="commit-file" href={href} data-replace aria-expanded={open}>
              <Icon name="chevron" />
              <code>{file}</code>
            </a>
            {open && <Diff params={{ id, project, sha, file }} />}
          </Fragment>
        );
      })}
    </section>
  ));
}

function Diff({ params }: { params: Record<"id" | "project" | "sha" | "file", string> }) {
  const { value: found, error } = useResource(() => call("GET /api/board/task/{id}/diff", params));
  if (!found) return error ? <Problem error={error} /> : <Loading />;
  return (
    <div class="commit-diff">
      <p class="line caption">
        {found.added != null && <span class="good">+{found.added}</span>}
        {found.removed != null && <span class="bad">−{found.removed}</span>}
        {found.truncated && "Only the start of this diff is shown."}
      </p>
      <Rendered piece={{ kind: "diff", text: found.diff, language: found.file }} />
    </div>
  );
}
