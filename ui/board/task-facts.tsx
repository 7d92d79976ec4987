// The side of a task's dialog: its status, owner and frontmatter, and who made it.

import { links } from "../core/router";
import { store } from "../core/store";
import { ChangesButton } from "../git/lines";
import { StartForm } from "../launch/start-form";
import { Facts } from "../parts/feedback";
import { Icon } from "../parts/icons";
import { costFact } from "../usage/cost";
import type { Move } from "./moves";
import { Owner, Status } from "./status";
import { joinList } from "./values";
import { Who } from "./who";
import { Sentence } from "./wording";

interface Props {
  task: Api.TaskDetail;
  columns: Api.Column[];
  summary: Api.HistorySummary | undefined;
  move: Move;
}

export function TaskFacts({ task, columns, summary, move }: Props) {
  const tasks = (ids: string[]) =>
    ids.map((id) => (
      <div>
        <a class="link" href={links.task(id, task.project)}>
          {id}
        </a>
        {task.waiting_on.includes(id) && " (open)"}
      </div>
    ));
  const references = [...task.references, task.external_ref].filter(Boolean);
  const extra = Object.entries(task.extra).map(([name, value]): [string, string] => [
    name,
    typeof value === "string" ? value : JSON.stringify(value),
  ]);
  return (
    <aside class="task-side">
      <Status task={task} columns={columns} move={move} />
      {task.overdue && (
        <p class="warn">
          <Sentence text={task.overdue} />
        </p>
      )}
      {task.owner && <Owner task={task} owner={task.owner} />}
      {task.last_owner && <ChangesButton agent={store.agent(task.last_owner, { fetch: true })} />}
      <StartForm task={task} />
      <Facts
        rows={[
          ["Kind", task.kind],
          ["Priority", task.priority],
          ["Appetite", task.appetite],
          ["Cost", costFact(task)],
          ["Swimlane", task.swimlane],
          ["Epic", task.epic],
          ["Labels", joinList(task.labels)],
          ["Assignee", task.assignee],
          ["Depends on", tasks(task.depends_on)],
          ["Blocked by", tasks(task.blocked_by)],
          ["References", references.map((it) => <div>{it}</div>)],
          ["Created", task.created],
          ["Started", task.started],
          ["Completed", task.completed],
          [
            "Created by",
            summary && (
              <Who
                actor={summary.created_by}
                executor={summary.executor}
                initiator={summary.initiator}
              />
            ),
          ],
          [
            "Contributors",
            summary?.contributors.map((actor) => (
              <div>
                <Who actor={actor} />
              </div>
            )),
          ],
          ...extra,
        ]}
      />
      <Origin task={task} />
      <p class="caption verbatim">{task.path}</p>
    </aside>
  );
}

function Origin({ task: { origin_session, no_origin_reason } }: { task: Api.TaskDetail }) {
  const label = (
    <>
      <Icon name="chat" />
      Open originating chat
    </>
  );
  return (
    <div class="field">
      {origin_session ? (
        <a class="button" href={links.chat(origin_session)}>
          {label}
        </a>
      ) : (
        <>
          <button class="button" disabled aria-describedby="no-origin">
            {label}
          </button>
          <p class="caption" id="no-origin">
            {no_origin_reason}
          </p>
        </>
      )}
    </div>
  );
}
