// The part of a task's dialog that starts an agent on it, with every choice.

import { type Signal, useSignal } from "@preact/signals";
import { useRef } from "preact/hooks";
import { call, explain } from "../core/api";
import { useDraft } from "../core/drafts";
import { words } from "../core/format";
import { useAction, useMounted, useResource } from "../core/hooks";
import { TrustQuestion, useTrust } from "../control/trust";
import { toast } from "../core/toast";
import { FormError } from "../parts/feedback";
import { Field, Select } from "../parts/filters";
import { Icon } from "../parts/icons";
import { Option, SetupNote } from "./options";
import {
  type StartOptions,
  canStart,
  isStarting,
  savedOptions,
  withDefaults,
  startOn,
  whileStarting,
} from "./start";

/** A start claims the task before it can fail, so the choices and the error outlive the form. */
export function StartForm({ task }: { task: Api.Task }) {
  const chosen = useSignal(savedOptions(task.project));
  const action = useAction();
  const life = useRef<AbortSignal>(null);
  useMounted((signal) => (life.current = signal));
  function onFailure(error: unknown): never {
    // A start can take minutes, and the user may have closed the dialog meanwhile.
    if (life.current?.aborted) toast(`${task.id}: ${explain(error)}`, { failed: true });
    throw error;
  }
  if (!canStart(task) && !isStarting(task)) return <FormError error={action.error.value} />;
  return <Choices task={task} chosen={chosen} action={action} onFailure={onFailure} />;
}

interface Props {
  task: Api.Task;
  chosen: Signal<Partial<StartOptions>>;
  action: ReturnType<typeof useAction>;
  onFailure: (error: unknown) => never;
}

function Choices({ task, chosen, action, onFailure }: Props) {
  const { project } = task;
  const prompt = useDraft(`start:${project}:${task.id}`);
  const found = useResource(
    () => call("GET /api/start", { project, agent: chosen.value.agent }),
    [project],
  );
  const roles = useResource(() => call("GET /api/cognition/roles", { project }), [project]);
  const choices = found.value;
  const options = choices && withDefaults(chosen.value, choices);
  const trust = useTrust({ project: options?.headless ? project : null, agent: options?.agent });
  if (!choices || !options) return <FormError error={found.error} />;
  const agent = choices.agents.find(({ id }) => id === options.agent);

  function change(fields: Partial<StartOptions>) {
    chosen.value = { ...chosen.value, ...fields };
    action.error.value = undefined;
    if (fields.agent) found.load();
  }

  const start = () =>
    action.run(() =>
      whileStarting(task, async () => {
        if (options.headless) await trust.require();
        await startOn(task, options, choices, prompt.value).catch(onFailure);
        prompt.value = "";
      }),
    );

  return (
    <section class="start-form stack" aria-label="Start an agent">
      <div class="start-pair">
        <Field label="Agent">
          <Select
            value={options.agent}
            options={choices.agents
              .filter((it) => it === agent || !it.no_terminal || !it.no_headless)
              .map(({ id, label }) => ({ value: id, label }))}
            onChange={(agent) => change({ agent })}
          />
        </Field>
        <Field label="Role">
          <Select
            value={options.role}
            options={[
              { value: "", label: "None" },
              ...(roles.value?.roles ?? []).map((name) => ({ value: name, label: words(name) })),
            ]}
            onChange={(role) => change({ role })}
          />
        </Field>
      </div>
      <Option
        label="In a terminal"
        checked={!options.headless}
        whyFixed={agent?.no_terminal ?? agent?.no_headless}
        onChange={(terminal) => change({ headless: !terminal })}
      />
      <Option
        label="In a new worktree"
        checked={options.worktree}
        whyFixed={choices.no_worktree}
        onChange={(worktree) => change({ worktree })}
      />
      {options.worktree && <SetupNote project={project} found={found} />}
      <TrustQuestion trust={trust} onAnswer={found.load} />
      <textarea
        rows={2}
        aria-label="More instructions"
        placeholder="More instructions (optional)"
        value={prompt.value}
        onInput={({ currentTarget }) => (prompt.value = currentTarget.value)}
      />
      <button class="button primary" data-decides disabled={isStarting(task)} onClick={start}>
        <Icon name="terminal" />
        {isStarting(task) ? "Starting…" : "Start agent"}
      </button>
      <FormError error={action.error.value} />
    </section>
  );
}
