// The form that starts a chat. Agents, models and roles all come from the daemon.

import { useRef } from "preact/hooks";
import { call } from "../core/api";
import { basename, words } from "../core/format";
import { useMounted, useResource } from "../core/hooks";
import { MODIFIER, submitOnModEnter } from "../core/keys";
import { go, links } from "../core/router";
import { store } from "../core/store";
import { preferences } from "../core/stored";
import { Option, SetupNote } from "../launch/options";
import { announce, runsSetup } from "../launch/start";
import { MachineChoice, useAdapters } from "../machines/choice";
import { machineOf } from "../machines/names";
import { Command, FormError } from "../parts/feedback";
import { Field, Select, currentProject, projectOptions } from "../parts/filters";
import { ModelSelect, whyNoChat } from "../parts/starters";
import {
  NEW_WORKTREE,
  type NewChatDraft,
  fillDraft,
  newChatDraft,
  offeredPrompt,
} from "./new-chat-draft";
import "./new-chat.css";
import { useSending } from "./run";
import { TrustQuestion, useTrust } from "./trust";

/** The form is `opened` when the user asked for it, and did not just open the list beside it. */
export function NewChat({ opened }: { opened: boolean }) {
  const box = useRef<HTMLTextAreaElement>(null);
  const draft = newChatDraft.value;
  const { prompt = "", role = "", model = "", checkout = "" } = draft;
  const project = draft.project || currentProject();
  const adapters = useAdapters(project);
  const agent = draft.agent || (adapters.value?.find((it) => !whyNoChat(it))?.id ?? "");
  const found = useResource(
    async () => (project ? call("GET /api/start", { project, agent }) : undefined),
    [project, agent],
  );
  const ways = found.value?.agents.find(({ id }) => id === agent);
  const adapter = adapters.value?.find(({ id }) => id === agent);
  const terminal =
    Boolean(adapter && whyNoChat(adapter)) || (!!draft.terminal && !ways?.no_terminal);
  const worktree = checkout === NEW_WORKTREE;
  const sending = useSending();
  const trust = useTrust({ project: adapter && !terminal ? project : null, agent });
  const roles = useRoles(project);
  const chosen = roles.find(({ name }) => name === role);
  const clearError = () => void (sending.error.value = undefined);
  useMounted(() => opened && box.current?.focus(), [opened]);

  /** The project is kept from the first change on, so that the prompt can't drift to another. */
  function change(fields: Partial<NewChatDraft>) {
    newChatDraft.value = { ...newChatDraft.value, project, ...fields };
    clearError();
  }

  const moveTo = (project: string) => change({ project, role: "", checkout: "" });

  function submit(event: Event) {
    event.preventDefault();
    if (!adapter || !project) return;
    sending.run(async () => {
      if (!prompt.trim()) throw new Error("Write what the agent should do.");
      await trust.require();
      const wish = { prompt, agent, role: role || null, model: model || null };
      const place = { project: worktree ? project : checkout || project };
      const how = { headless: !terminal, worktree, setup: runsSetup(found.value) };
      const run =
        terminal || worktree
          ? await call("POST /api/sessions", place, { ...wish, ...how })
          : await call("POST /api/cognition/chat", place, wish);
      if (newChatDraft.value.prompt === prompt) newChatDraft.value = {};
      preferences.set("project", project);
      store.started.value = run.session_id;
      const asks = "notices" in run && run.notices.length > 0;
      if (asks) announce(run, `Started ${adapter.label}`);
      if (box.current)
        go(
          ("notices" in run && terminal && !run.has_transcript ? links.agent : links.chat)(
            run.session_id,
          ),
        );
    });
  }

  return (
    <div class="new-chat-pane">
      <form class="new-chat stack" onSubmit={submit} onKeyDown={submitOnModEnter}>
        <h1>New chat</h1>
        <p class="muted">
          It runs as it would in your terminal, with your login and your permission rules.
        </p>
        {store.projects.value?.length === 0 && (
          <div class="notice stack">
            A chat needs a project. Start an agent in a repository, or run this there:
            <Command text="agent-hub project add ." />
          </div>
        )}
        <Offer typed={prompt} />
        <Field label="Prompt">
          <textarea
            ref={box}
            rows={7}
            placeholder="What should the agent do?"
            readOnly={sending.busy.value}
            value={prompt}
            onInput={({ currentTarget }) => change({ prompt: currentTarget.value })}
          />
        </Field>
        <AgentChoice
          agent={agent}
          adapters={adapters.value}
          ways={found.value?.agents}
          onChange={(agent) => change({ agent, model: "" })}
        />
        <div class="fields">
          <MachineChoice project={project} onChange={moveTo} />
          <Field label="Project">
            <Select
              value={project}
              options={projectOptions().filter(
                ({ value }) => machineOf(value) === machineOf(project),
              )}
              onChange={moveTo}
            />
          </Field>
          <Field label="Checkout">
            <Select
              value={checkout}
              options={checkoutOptions(found.value)}
              onChange={(checkout) => change({ checkout })}
            />
          </Field>
          <Field label="Role">
            <Select
              value={role}
              options={[
                { value: "", label: "None" },
                ...roles.map(({ name }) => ({ value: name, label: words(name) })),
              ]}
              onChange={(role) => change({ role })}
            />
          </Field>
          {adapter && (
            <Field label="Model">
              <ModelSelect
                adapter={adapter}
                value={model}
                onChange={(model) => change({ model })}
              />
            </Field>
          )}
        </div>
        <Option
          label="In a terminal"
          checked={terminal}
          whyFixed={ways?.no_terminal ?? ways?.no_headless}
          onChange={(terminal) => change({ terminal })}
        />
        {worktree && <SetupNote project={project} found={found} />}
        <TrustQuestion trust={trust} onAnswer={() => (clearError(), found.load())} />
        <FormError error={sending.error.value ?? chosen?.error ?? adapters.error} />
        <div class="line">
          <span class="grow caption">{chosen?.description}</span>
          <span class="keys wide-only">
            <kbd>{MODIFIER}</kbd>
            <kbd>Enter</kbd>
          </span>
          <button class="button primary" disabled={sending.busy.value || !adapter || !project}>
            {sending.busy.value ? "Starting…" : "Start chat"}
          </button>
        </div>
      </form>
    </div>
  );
}

function useRoles(project: string) {
  const roles = useResource(() => call("GET /api/cognition/roles", { project }), [project]);
  // A role is a file, which the user may just have written in another window.
  useMounted((signal) => addEventListener("focus", roles.load, { signal }), [roles]);
  return roles.value?.details ?? [];
}

function checkoutOptions(choices?: Api.StartChoices) {
  return [
    { value: "", label: "The main one" },
    ...(choices?.no_worktree ? [] : [{ value: NEW_WORKTREE, label: "A new worktree" }]),
    ...(choices?.worktrees ?? []).map((it) => ({ value: it.path, label: it.branch ?? it.path })),
  ];
}

interface AgentChoiceProps {
  agent: string;
  adapters?: Api.AdapterInfo[];
  ways?: Api.AgentChoice[];
  onChange: (agent: string) => void;
}

function AgentChoice({ agent, adapters, ways, onChange }: AgentChoiceProps) {
  const inTerminal = (id: string) => ways?.some((it) => it.id === id && !it.no_terminal);
  return (
    <fieldset class="field">
      <legend>Agent</legend>
      <div class="choices">
        {adapters?.map((it) => (
          <label class="choice" key={it.id}>
            <input
              type="radio"
              name="agent"
              checked={it.id === agent}
              disabled={Boolean(whyNoChat(it)) && !inTerminal(it.id)}
              onChange={() => onChange(it.id)}
            />
            <span>
              <b>{it.label}</b>
              <small>
                {whyNoChat(it) && inTerminal(it.id) ? "Only in a terminal." : whyNoChat(it)}
              </small>
            </span>
          </label>
        ))}
      </div>
    </fieldset>
  );
}

/** Asks what to do with a prompt that another page brought, as the form had one already. */
function Offer({ typed }: { typed: string }) {
  const offer = offeredPrompt.value;
  if (!offer) return null;
  const choice = (label: string, action?: () => void) => (
    <button
      type="button"
      class="button"
      data-decides
      onClick={() => {
        action?.();
        offeredPrompt.value = null;
      }}
    >
      {label}
    </button>
  );
  return (
    <div class="notice stack" role="status">
      You had a draft here, so the prompt that you brought
      {offer.project && ` from “${basename(offer.project)}”`} is not filled in yet.
      <div class="line wrap">
        {choice("Add it below", () => fillDraft(`${typed}\n\n${offer.prompt}`, ""))}
        {choice("Replace my draft", () => fillDraft(offer.prompt, offer.project))}
        {choice("Leave it out")}
      </div>
    </div>
  );
}
