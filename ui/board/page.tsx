// The board page: one project's tasks, and the dialogs that its address can name.

import { useLayoutEffect } from "preact/hooks";
import { count } from "../core/format";
import { useMounted } from "../core/hooks";
import { go, here, leave, param, segments } from "../core/router";
import { store } from "../core/store";
import { atDesk } from "../devices/viewer";
import { ProjectOutOfDate } from "../machines/marks";
import { Command, Empty, Loading, Problem } from "../parts/feedback";
import { FilterBox, ProjectSelect, currentProject } from "../parts/filters";
import { Icon } from "../parts/icons";
import { warm } from "../parts/renderer";
import { AuthorRuns } from "./author-runs";
import { Columns } from "./columns";
import { RefusedMove, useMoves } from "./moves";
import { NewTask } from "./new-task";
import { TaskDialog } from "./task-dialog";
import { boardAddress, useTaskList } from "./task-list";
import { Sentence } from "./wording";
import "./page.css";

export function BoardPage() {
  const project = currentProject();
  const unnamed = project && !param("project") && segments()[0] === "board";
  useLayoutEffect(() => {
    if (unnamed) go(here({ project }), { replace: true });
  });
  if (project) return <Board project={project} />;
  return store.projects.value ? <NoProject /> : <Loading />;
}

function Board({ project }: { project: string }) {
  const tasks = useTaskList(project);
  const moves = useMoves(tasks);
  useMounted(warm);
  const list = tasks.value;
  const [, open] = segments();
  const close = () => leave(boardAddress(project));
  return (
    <div class="board-page">
      <header class="page-head">
        <h1>Board</h1>
        <ProjectSelect value={project} />
        <span class="grow muted clip wide-only">
          {list && `${count(list.tasks.length, "task")} in ${list.folder}`}
        </span>
        <FilterBox label="Filter tasks" />
        {atDesk() && (
          <a class="button primary" href={boardAddress(project, "new")}>
            <Icon name="plus" />
            New task
          </a>
        )}
      </header>
      <Problem error={list ? list.problem : tasks.error} />
      {list && <ProjectOutOfDate project={project} />}
      {list?.notice && (
        <p class="notice warn" role="status">
          <Icon name="warning" />
          <Sentence text={list.notice} />
        </p>
      )}
      {list && <AuthorRuns key={list.project} project={list.project} />}
      {!list && !tasks.error && <Loading />}
      {list && list.tasks.length > 0 && <Columns list={list} move={moves.move} />}
      {list?.tasks.length === 0 && !list.notice && <NoTasks list={list} />}
      {list && open === "new" && atDesk() && (
        <NewTask key={`${list.project} new`} list={list} close={close} />
      )}
      {list && open && open !== "new" && (
        <TaskDialog
          key={`${list.project} ${open}`}
          list={list}
          taskId={open}
          move={moves.move}
          close={close}
        />
      )}
      <RefusedMove {...moves} />
    </div>
  );
}

const NoTasks = ({ list }: { list: Api.TaskList }) => (
  <Empty icon="board" title="No tasks yet">
    <p>
      A task is a Markdown file in <code>{list.folder}</code>. Write the first one, or describe it
      and let an agent do the research.
    </p>
    {atDesk() && (
      <a class="button" href={boardAddress(list.project, "new")}>
        Create a task<kbd>c</kbd>
      </a>
    )}
    <p>To let agents claim tasks and log their work:</p>
    <Command text="agent-hub setup" />
  </Empty>
);

const NoProject = () => (
  <Empty icon="folder" title="No project yet">
    <p>Each repository has its own board. Start an agent in one, or run this there:</p>
    <Command text="agent-hub project add ." />
  </Empty>
);
