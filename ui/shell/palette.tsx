// One box that reaches agents, commands, tasks and chats.

import { useSignal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { call, query } from "../core/api";
import { matches } from "../core/format";
import { useResource } from "../core/hooks";
import { scopes } from "../core/keys";
import { go, links } from "../core/router";
import { store } from "../core/store";
import { currentProject } from "../parts/filters";
import { placeName } from "../machines/names";
import { Icon } from "../parts/icons";
import { Modal } from "../parts/modal";
import { Glyph, nameOf } from "../presence/agent";
import { KeyCaps } from "./help";

interface Option {
  key: string;
  mark: ComponentChildren;
  label: string;
  note?: ComponentChildren;
  run: () => unknown;
}

/** How many agents come before the commands while nothing is typed. */
const FIRST_AGENTS = 6;
/** How many matches of a kind are listed. A last option leads to the rest. */
const MATCHES = 50;
const LABEL = "Go to an agent, task or chat, or run a command";

function agentOptions(agents: Api.Agent[], text: string): Option[] {
  return agents
    .map((agent) => store.agent(agent.session_id) ?? agent)
    .filter((agent) => matches(text, [nameOf(agent), agent.project, agent.branch, agent.task]))
    .map((agent) => ({
      key: `agent ${agent.session_id}`,
      mark: <Glyph agent={agent} />,
      label: nameOf(agent),
      note: placeName(agent.project),
      run: () => go(links.agent(agent.session_id)),
    }));
}

function commandOptions(text: string): Option[] {
  return scopes
    .flatMap(({ shortcuts }) => shortcuts)
    .filter(({ command, does }) => command && matches(text, [does]))
    .map(({ does, keys, run }) => ({
      key: does,
      mark: <Icon name="chevron" />,
      label: does,
      note: <KeyCaps keys={keys.slice(0, 1)} />,
      run: () => run(),
    }));
}

function taskOptions(tasks: Api.Task[], text: string): Option[] {
  const found = tasks.filter(({ id, title }) => matches(text, [id, title]));
  const options = found.slice(0, MATCHES).map(({ id, title, project }) => ({
    key: `task ${id}`,
    mark: <Icon name="board" />,
    label: title,
    note: id,
    run: () => go(links.task(id, project)),
  }));
  if (found.length <= MATCHES) return options;
  const rest = {
    key: "tasks",
    mark: <Icon name="search" />,
    label: `Show all ${found.length} matching tasks on the board`,
    run: () => go(`/board${query({ project: found[0].project, q: text })}`),
  };
  return [...options, rest];
}

function chatOptions(chats: Api.ChatList["sessions"], text: string): Option[] {
  const search = {
    key: "search",
    mark: <Icon name="search" />,
    label: `Search all chats for “${text}”`,
    run: () => go(`/chats${query({ q: text })}`),
  };
  const found = chats
    .filter(({ title }) => matches(text, [title]))
    .map(({ session_id, title, project }) => ({
      key: `chat ${session_id}`,
      mark: <Icon name="chat" />,
      label: title ?? "Untitled",
      note: placeName(project),
      run: () => go(links.chat(session_id)),
    }));
  return [search, ...found];
}

export function Palette({ close }: { close: () => void }) {
  const typed = useSignal("");
  // By key, so that results which come later can't change what Enter does.
  const chosen = useSignal("");
  // As they were when the palette opened, so that the list holds still.
  const live = useMemo(() => store.agents.value.filter(({ group }) => group !== "finished"), []);
  const project = currentProject();
  const tasks = useResource(
    async () => (project ? (await call("GET /api/board/list", { project })).tasks : []),
    [project],
  );
  const chats = useResource(async () => {
    const q = typed.peek();
    return q ? (await call("GET /api/cognition/chats", { q, limit: MATCHES })).sessions : [];
  });

  const text = typed.value;
  const options = text
    ? [
        ...commandOptions(text),
        ...agentOptions(live, text),
        ...taskOptions(tasks.value ?? [], text),
        ...chatOptions(chats.value ?? [], text),
      ]
    : [...agentOptions(live, "").slice(0, FIRST_AGENTS), ...commandOptions("")];
  const at = Math.max(
    0,
    options.findIndex(({ key }) => key === chosen.value),
  );

  const list = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    list.current?.children[at]?.scrollIntoView({ block: "nearest" });
  }, [at, text]);

  function run(option: Option) {
    close();
    // After the dialog has gone and handed the focus back, which the command may want.
    setTimeout(option.run);
  }

  function onKeyDown(event: KeyboardEvent) {
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Enter" && !event.isComposing) run(options[at]);
    else if (by) chosen.value = options.at((at + by) % options.length)?.key ?? "";
    else return;
    event.preventDefault();
  }

  return (
    <Modal kind="palette" label="Palette" dismiss={close}>
      <div class="filter">
        <Icon name="search" />
        <input
          type="text"
          role="combobox"
          autofocus
          autocomplete="off"
          maxLength={200}
          placeholder={LABEL}
          aria-label={LABEL}
          aria-expanded
          aria-controls="options"
          aria-activedescendant={`option-${at}`}
          onKeyDown={onKeyDown}
          onInput={({ currentTarget }) => {
            [typed.value, chosen.value] = [currentTarget.value.trim(), ""];
            chats.load();
          }}
        />
      </div>
      <div id="options" role="listbox" aria-label="Results" ref={list}>
        {options.map((option, index) => (
          <div
            key={option.key}
            id={`option-${index}`}
            role="option"
            aria-selected={index === at}
            onClick={() => run(option)}
          >
            {option.mark}
            <span class="grow clip">{option.label}</span>
            <span class="muted clip">{option.note}</span>
          </div>
        ))}
      </div>
    </Modal>
  );
}
