// The hub's latest run of a chat, kept up to date.

import { useComputed } from "@preact/signals";
import { Failure, call } from "../core/api";
import { useAction, useEvent, useMounted, useResource } from "../core/hooks";
import { store } from "../core/store";

export function useRun(id: string) {
  const run = useResource(() => call("GET /api/cognition/chat/{id}/run", { id }), [id]);
  const isMine = (it: { session_id: string }) =>
    store.same(it.session_id, run.value?.session_id ?? id);
  useEvent("chat", (it) => it.type !== "text" && isMine(it) && run.load());
  useEvent("prompts", (it) => isMine(it) && run.load());
  const lifecycle = useComputed(() => store.agent(id)?.lifecycle).value;
  useMounted(() => (run.value || run.error) && run.load(), [lifecycle]);
  return run;
}

/** `useAction` for a request that starts a run. A refusal goes once another run has made room. */
export function useSending() {
  const action = useAction();
  useEvent("chat", ({ type, state }) => {
    const error = action.error.value;
    const refused = error instanceof Failure && error.status === 409;
    if (refused && type === "end" && state !== "failed") action.error.value = undefined;
  });
  return action;
}
