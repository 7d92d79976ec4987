// The edit of a task: its draft, what others changed meanwhile, and saving it.

import { useSignal } from "@preact/signals";
import { useRef } from "preact/hooks";
import { call, explain } from "../core/api";
import { useDraft } from "../core/drafts";
import { useAction, useMounted } from "../core/hooks";
import type { Resource } from "../core/resource";
import { toast } from "../core/toast";
import { type Values, changedFields, requestOf, valuesOf } from "./values";

interface Draft {
  /** The task when the edit began. */
  base: Values;
  values: Values;
  /** Stray text can press the key that starts an edit, so Enter must not save such a one. */
  byKey: boolean;
}

export type Edit = ReturnType<typeof useEdit>;

export function useEdit(
  params: { id: string; project: string },
  task: Resource<Api.TaskDetail>,
  close: () => void,
) {
  const draft = useDraft<Draft | null>(`task:${params.project}:${params.id}`, null);
  /** Whether the user has asked to close the dialog while there were changes. */
  const leaving = useSignal(false);
  const action = useAction();
  const open = useRef(true);
  const changed = () => (draft.value ? changedFields(draft.value.base, draft.value.values) : []);

  useMounted((signal) => {
    addEventListener("beforeunload", (event) => changed().length && event.preventDefault(), {
      signal,
    });
    signal.addEventListener("abort", () => {
      open.current = false;
      if (!changed().length) draft.value = null;
    });
  });

  function start({ byKey }: { byKey: boolean }) {
    if (!task.value || task.value.error || draft.value) return;
    draft.value = { base: valuesOf(task.value), values: valuesOf(task.value), byKey };
  }

  function change(values: Partial<Values>) {
    if (draft.value) draft.value = { ...draft.value, values: { ...draft.value.values, ...values } };
    leaving.value = false;
  }

  function end() {
    const closes = leaving.value && open.current;
    draft.value = null;
    leaving.value = false;
    action.error.value = undefined;
    if (closes) close();
  }

  function leave() {
    if (changed().length) leaving.value = true;
    else close();
  }

  /** The fields that were changed both here and, since the edit began, elsewhere. */
  function clashes() {
    if (!task.value || !draft.value || action.busy.value) return [];
    const [theirs, { base, values }] = [valuesOf(task.value), draft.value];
    return changed()
      .filter((name) => theirs[name] !== base[name] && theirs[name] !== values[name])
      .map((name) => ({ name, theirs: theirs[name] }));
  }

  async function send(sent: Draft, current: Api.TaskDetail) {
    const request = requestOf(sent.values);
    const fields = changed().map((name) => [name === "body" ? "description" : name, request[name]]);
    const body = { ...Object.fromEntries(fields), version: current.version };
    const saved = fields.length ? await call("PATCH /api/board/task/{id}", params, body) : current;
    task.value = saved;
    toast(`Saved ${saved.id}`);
    if (draft.value?.base !== sent.base) return; // it was discarded meanwhile
    const typed = draft.value.values;
    const since = changedFields(sent.values, typed).map((name) => [name, typed[name]]);
    if (!since.length) return end();
    const base = valuesOf(saved);
    draft.value = { ...sent, base, values: { ...base, ...Object.fromEntries(since) } };
  }

  async function save() {
    const [sent, current] = [draft.value, task.value];
    if (!sent || !current || action.busy.value) return;
    const saved = await action.run(() => send(sent, current));
    if (!saved && !(open.current && draft.value))
      toast(explain(action.error.value), { failed: true });
    task.load();
  }

  return {
    draft: draft.value,
    leaving: leaving.value,
    error: action.error.value,
    dirty: changed().length > 0,
    clashes: clashes(),
    start,
    change,
    end,
    leave,
    save,
  };
}
