// The button on a task's card that starts an agent on it.

import { call } from "../core/api";
import { go, links } from "../core/router";
import { attempt, toast } from "../core/toast";
import { Icon } from "../parts/icons";
import { canStart, isStarting, savedOptions, withDefaults, startOn, whileStarting } from "./start";
import "./start.css";

export function StartButton({ task }: { task: Api.Task }) {
  if (!canStart(task) || task.status === "testing") return null;
  const { id, project } = task;

  async function start() {
    const saved = savedOptions(project);
    const choices = await call("GET /api/start", { project, agent: saved.agent });
    const options = withDefaults(saved, choices);
    const needsTrust = options.headless || (options.worktree && choices.setup_command);
    if (!needsTrust || choices.trusted !== null) return startOn(task, options, choices);
    toast("First choose whether you trust this project.");
    go(links.task(id, project));
  }

  return (
    <button
      class="card-start"
      data-decides
      aria-label={`Start an agent on ${id}`}
      title="Start an agent on this task, as you did last time. Open the task for other choices."
      aria-disabled={isStarting(task)}
      onClick={() => attempt(whileStarting(task, start))}
    >
      <Icon name="terminal" />
      {isStarting(task) ? "Starting…" : "Start"}
    </button>
  );
}
