// The tabs of a task's dialog. The address names the one that is open.

import { here, links, param } from "../core/router";
import type { Resource } from "../core/resource";
import { Outline } from "../ledger/outline";
import { Loading, Problem } from "../parts/feedback";
import { Commits } from "./commits";
import { History } from "./history";
import { Overview } from "./overview";
import { Transcript } from "./transcript";
import { sessionName } from "./who";
import "./task-tabs.css";

interface Props {
  task: Api.TaskDetail;
  columns: Api.Column[];
  history: Resource<Api.TaskHistory>;
  decisions: Resource<{ ledgers: Api.SessionLedger[] }>;
}

export function TaskTabs({ task, columns, history, decisions }: Props) {
  const ledgers = (decisions.value?.ledgers ?? []).filter(({ entries }) => entries.length);
  const tabs = [
    { name: "", label: "Overview", body: <Overview task={task} /> },
    {
      name: "commits",
      label: "Commits",
      count: task.commits.length,
      body: <Commits task={task} />,
    },
    {
      name: "decisions",
      label: "Decisions",
      count: ledgers.flatMap(({ entries }) => entries).length,
      error: decisions.error,
      body: <Decisions ledgers={ledgers} />,
    },
    {
      name: "history",
      label: "History",
      error: history.error,
      body: history.value ? <History history={history.value} columns={columns} /> : <Loading />,
    },
    { name: "transcript", label: "Transcript", body: <Transcript task={task} /> },
  ];
  const current = tabs.find(({ name }) => name === param("tab")) ?? tabs[0];
  return (
    <div class="task-main">
      <nav class="tabs" aria-label="Parts of the task">
        {tabs.map((tab) => (
          <a
            href={here({ tab: tab.name, sha: null, file: null, chat: null })}
            data-replace
            aria-current={tab === current}
          >
            {tab.label}
            {Boolean(tab.count) && <span class="tag">{tab.count}</span>}
          </a>
        ))}
      </nav>
      <div key={current.name} class={`sheet-body tab-${current.name}`} tabIndex={0}>
        {current.error ? <Problem error={current.error} /> : current.body}
      </div>
    </div>
  );
}

function Decisions({ ledgers }: { ledgers: Api.SessionLedger[] }) {
  if (!ledgers.length) {
    return (
      <p class="muted">
        No decisions yet. Each question that you answer in one of this task's sessions shows here.
      </p>
    );
  }
  return ledgers.map((ledger) => (
    <section key={ledger.session_id} class="stack">
      <h3>
        <a class="link" href={links.ledger(ledger.session_id)}>
          {sessionName(ledger.session_id)}
        </a>
      </h3>
      <Outline ledger={ledger} />
    </section>
  ));
}
