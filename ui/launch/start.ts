// Starting an agent on a task, with the choices that the user made last in that project.

import { signal } from "@preact/signals";
import { call } from "../core/api";
import { store } from "../core/store";
import { preferences } from "../core/stored";
import { toast } from "../core/toast";
import { atDesk } from "../devices/viewer";

export interface StartOptions {
  agent: string;
  headless: boolean;
  worktree: boolean;
  role: string;
}

const STARTABLE: Api.TaskStatus[] = ["icebox", "emergency", "in_progress", "testing", "blocked"];
const keyOf = (task: Api.Task) => `${task.project}\n${task.id}`;
const starting = signal<ReadonlySet<string>>(new Set());

export const canStart = (task: Api.Task) =>
  atDesk() && !task.error && !task.owner && STARTABLE.includes(task.status);

export const isStarting = (task: Api.Task) => starting.value.has(keyOf(task));

export const savedOptions = (project: string): Partial<StartOptions> =>
  preferences.get(`start:${project}`) ?? {};

/** The page runs the set-up command only where it has shown that it will. */
export const runsSetup = (choices?: Api.StartChoices) =>
  Boolean(choices?.setup_command && choices.trusted);

/** Fill in what the user has not chosen, and drop what can't be had now. */
export function withDefaults(
  options: Partial<StartOptions>,
  choices: Api.StartChoices,
): StartOptions {
  const able = choices.agents.filter((it) => !it.no_terminal || !it.no_headless);
  const agent = able.find(({ id }) => id === options.agent) ?? able[0] ?? choices.agents[0];
  return {
    agent: agent?.id ?? "",
    headless: !agent?.no_headless && Boolean(options.headless || agent?.no_terminal),
    worktree: !choices.no_worktree && (options.worktree ?? true),
    role: options.role ?? "",
  };
}

/** Show the task as starting for as long as `action` runs. A second call meanwhile does nothing. */
export async function whileStarting(task: Api.Task, action: () => Promise<unknown>) {
  if (isStarting(task)) return;
  starting.value = new Set(starting.value).add(keyOf(task));
  try {
    await action();
  } finally {
    starting.value = new Set([...starting.value].filter((key) => key !== keyOf(task)));
  }
}

export async function startOn(
  task: Api.Task,
  options: StartOptions,
  choices: Api.StartChoices,
  prompt = "",
) {
  const agent = await call(
    "POST /api/sessions",
    { project: task.project },
    {
      ...options,
      task: task.id,
      version: task.version,
      role: options.role || null,
      prompt: prompt.trim() ? prompt : null,
      setup: runsSetup(choices),
    },
  );
  preferences.set(`start:${task.project}`, options);
  const where = options.worktree && agent.branch ? `, on the branch ${agent.branch}` : "";
  announce(agent, `Started ${store.labelOf(agent.agent)} on ${task.id}${where}`);
}

export function announce(agent: Api.StartedAgent, words: string) {
  toast([`${words}.`, ...agent.notices].join(" "), { long: agent.notices.length > 0 });
}
