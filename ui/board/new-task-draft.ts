// What was typed for a project's next task. It is kept until it becomes one.

import { query } from "../core/api";
import { draftOf } from "../core/drafts";
import { go } from "../core/router";
import { currentProject } from "../parts/filters";
import type { Values } from "./values";

export const newTaskDraft = (project: string) =>
  draftOf<Partial<Values & { prompt: string; model: string }>>(`new-task:${project}`, {});

/** Open the dialog with these texts, each added below whatever is typed there already. */
export function draftTaskWith(prompt: string, body: string, asked: string | null | undefined) {
  const project = asked || currentProject();
  const draft = newTaskDraft(project);
  const below = (typed = "", text: string) =>
    typed.includes(text) ? typed : [typed, text].filter(Boolean).join("\n\n");
  draft.value = {
    ...draft.value,
    prompt: below(draft.value.prompt, prompt),
    body: below(draft.value.body, body),
  };
  go(`/board/new${query({ project })}`);
}
