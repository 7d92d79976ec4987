// What the user has filled in for a new chat, and the prompts that other pages bring to it.

import { draftOf } from "../core/drafts";
import { go } from "../core/router";

export const NEW_WORKTREE = "new";

export interface NewChatDraft {
  prompt: string;
  project: string;
  agent: string;
  role: string;
  model: string;
  terminal: boolean;
  /** The path of a worktree, or `NEW_WORKTREE`. Empty is the main checkout. */
  checkout: string;
}

/** It holds only the fields that the user has set. */
export const newChatDraft = draftOf<Partial<NewChatDraft>>("new-chat", {});

/** A prompt that came while the draft had one. The user chooses what becomes of it. */
export const offeredPrompt = draftOf<{ prompt: string; project: string } | null>(
  "new-chat-offer",
  null,
);

/** Make `prompt` the draft's. A role may belong to a project, so it goes when that changes. */
export function fillDraft(prompt: string, project: string) {
  const draft = newChatDraft.value;
  const moved = project && project !== draft.project;
  newChatDraft.value = { ...draft, prompt, ...(moved && { project, role: "", checkout: "" }) };
}

/** Open the form for a new chat with this prompt. What the user has typed there is kept. */
export function startChatWith(prompt: string, project: string) {
  const typed = newChatDraft.value.prompt ?? "";
  if (!typed.trim()) fillDraft(prompt, project);
  else if (!typed.includes(prompt)) offeredPrompt.value = { prompt, project };
  go("/chats/new");
}
