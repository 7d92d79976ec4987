// Home: every agent on one line, those who need you first and with their question open.

import "./home.css";
import { signal } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";
import { words } from "../core/format";
import { useFocusKept } from "../core/hooks";
import { MODIFIER, findAll, step, useKeys } from "../core/keys";
import { go, here, links, param, segments } from "../core/router";
import { type Steady, useSteady } from "../core/steady";
import { store } from "../core/store";
import { atDesk } from "../devices/viewer";
import { Questions, inRequest } from "../inbox/question";
import { Unsent } from "../inbox/unsent";
import { MachinesButton } from "../machines/marks";
import { classes } from "../parts/classes";
import { Command, Empty } from "../parts/feedback";
import { FilterBox, Paused, Segmented } from "../parts/filters";
import { Icon } from "../parts/icons";
import { Limits } from "../usage/limits";
import { copyResume, jump, nameOf, stateClass } from "./agent";
import { type Entry, isComplete, useEntries } from "./entries";
import { RowLine, addressOf } from "./row";
import { StripLegend, useTimeline } from "./strip";

const COUNTED: Api.Group[] = ["needs_you", "working", "idle"];

/** Set to have Home show its true order, and then focus the next row that needs you. */
const seeking = signal(false);

/** On Home, focus its row; anywhere else, open its detail. */
export function nextInNeed() {
  if (segments().length) openFirstInNeed();
  else seeking.value = true;
}

function openFirstInNeed() {
  const first = store.inNeed.value.find(({ reachable }) => reachable) ?? store.inNeed.value[0];
  if (first) go(links.agent(first.session_id));
}

function focusNextInNeed() {
  const rows = findAll(document, ".row.needs_you:not(.is-unreachable)");
  const at = rows.findIndex((row) => row.contains(document.activeElement));
  if (rows.length) step([rows[(at + 1) % rows.length]], 0);
  else openFirstInNeed();
}

function useHomeKeys() {
  const focusedRow = () => document.activeElement?.closest<HTMLElement>(".row");
  const onFocused = (action: (agent: Api.Agent) => unknown) => () => {
    const agent = store.agent(focusedRow()?.dataset.id ?? "");
    return agent ? action(agent) : false;
  };
  // In a request, the arrows scroll it.
  const move = (by: number) => (event?: KeyboardEvent) =>
    !(inRequest() && event?.key.startsWith("Arrow")) && step(findAll(document, ".row"), by);
  useKeys("Home", [
    { keys: ["j", "ArrowDown"], does: "Next agent", run: move(1) },
    { keys: ["k", "ArrowUp"], does: "Previous agent", run: move(-1) },
    {
      keys: ["Enter"],
      does: "Open its chat",
      run: onFocused((agent) => !inRequest() && go(addressOf(agent))),
    },
    {
      keys: ["Space"],
      does: "Peek at its detail",
      run: onFocused((agent) => !inRequest() && go(links.agent(agent.session_id))),
    },
    {
      keys: ["a"],
      does: "Go to its answer form",
      run: () => findAll(focusedRow(), "form :is(input, textarea, button)")[0]?.focus(),
    },
    // The form takes this key itself. It is here for the help.
    { keys: [`${MODIFIER}+ENTER`], does: "In the form: allow, deny or answer", run: () => false },
    {
      keys: ["t"],
      does: "Jump to its terminal",
      run: onFocused((agent) => atDesk() && Boolean(agent.terminal) && jump(agent)),
    },
    { keys: ["y"], does: "Copy its resume command", run: onFocused(copyResume) },
    {
      keys: ["p"],
      does: "Group by project, or by state",
      command: true,
      run: () => go(here({ by: param("by") ? null : "project" })),
    },
  ]);
}

/** The request that each row may show. One that does not fit a locked height waits, rather than show only in part. */
function useShownRequests(entries: Entry[], steady: Steady<Entry>, locks: Locks) {
  const shown = useRef(new Map<string, string | undefined>());
  const before = shown.current;
  shown.current = new Map();
  for (const { key, agent } of entries) {
    const request = agent && store.questionOf(agent)?.id;
    shown.current.set(key, locks.get(key)?.["--height"] ? before.get(key) : request);
    if (request && request !== shown.current.get(key)) steady.behind = true;
  }
  return shown.current;
}

type Locks = ReturnType<Steady<Entry>["locks"]>;

export function HomePage() {
  const steady = useSteady<Entry>(".row, .group");
  const timeline = useTimeline();
  const list = useRef<HTMLDivElement>(null);
  useHomeKeys();
  useFocusKept();

  const seek = seeking.value;
  if (seek) steady.reset();
  useLayoutEffect(() => {
    if (!seek) return;
    seeking.value = false;
    focusNextInNeed();
  });

  const entries = useEntries(steady);
  const locks = steady.locks();
  const requests = useShownRequests(entries, steady, locks);
  // A list that shrank would pull a scroll position near its end along.
  const floor = steady.held ? `${list.current?.getBoundingClientRect().height}px` : undefined;

  const row = ({ key, agent }: Entry) => (
    <article
      key={key}
      class={classes("row", agent?.group, agent && stateClass(agent))}
      data-id={key}
      tabIndex={-1}
      style={locks.get(key)}
      aria-label={agent && nameOf(agent)}
    >
      {agent ? (
        <RowLine agent={agent} timeline={timeline} />
      ) : (
        <div class="row-line">
          <span class="sentence muted">Gone</span>
        </div>
      )}
      {agent && store.questionOf(agent)?.id === requests.get(key) && <Questions agent={agent} />}
    </article>
  );

  return (
    <div class="home-page" {...steady.handlers}>
      <div class="home">
        <Head />
        {entries.length > 0 && (
          <>
            <div
              class="rows panel"
              ref={list}
              aria-busy={!isComplete()}
              style={{ "--list-floor": floor }}
            >
              {entries.map((it) => (it.label ? <Heading key={it.key} entry={it} /> : row(it)))}
            </div>
            <Foot />
          </>
        )}
        <Unsent />
        {store.agents.value.every(({ group }) => group === "finished") ? (
          <Welcome />
        ) : (
          !entries.length && <NoMatch />
        )}
        {/* Below the rows, so that a new report moves no button. */}
        <Limits />
      </div>
      <Paused behind={steady.behind} release={steady.release} />
    </div>
  );
}

function Head() {
  const byProject = param("by") === "project";
  return (
    <header class="page-head">
      <h1>Agents</h1>
      <p class="tally">
        {COUNTED.map((group) => {
          const size = store.agents.value.filter((agent) => agent.group === group).length;
          return (
            <span class={classes(group, size && "some")}>
              <b>{size}</b>{" "}
              {group === "needs_you" && size !== 1 ? "need you" : words(group).toLowerCase()}
            </span>
          );
        })}
        <MachinesButton />
      </p>
      <FilterBox label="Filter agents" />
      <Segmented
        name="Group by"
        choices={[
          { label: "State", href: here({ by: null }), current: !byProject },
          { label: "Project", href: here({ by: "project" }), current: byProject },
        ]}
      />
      {atDesk() && (
        <a class="button" href="/chats/new" aria-label="New chat">
          <Icon name="plus" />
          <span class="wide-only">New chat</span>
        </a>
      )}
    </header>
  );
}

function Heading({ entry: { key, label, size } }: { entry: Entry }) {
  const content = [label, " ", <span class="muted">{size}</span>];
  if (key !== "group finished") return <h2 class="group">{content}</h2>;
  const open = Boolean(param("finished") || param("q"));
  const toggle = () => go(here({ finished: open ? null : 1 }), { replace: true });
  return (
    <h2 class="group">
      <button aria-expanded={open} onClick={toggle}>
        <Icon name="chevron" />
        {content}
      </button>
    </h2>
  );
}

const Foot = () => (
  <footer class="home-foot line wrap">
    <StripLegend />
    <p class="legend unread-legend wide-only">
      <span class="unread" /> finished since you last looked
    </p>
    <p class="keys wide-only">
      <kbd>j</kbd>
      <kbd>k</kbd>move <kbd>Space</kbd>peek <kbd>n</kbd>next who needs you <kbd>?</kbd>all keys
    </p>
  </footer>
);

const NoMatch = () => (
  <Empty icon="search" title="No agent matches">
    <a class="link" href={here({ q: null })}>
      Clear the filter
    </a>
  </Empty>
);

const Welcome = () => (
  <Empty icon="pulse" title="No agent is running">
    <p>
      Start a coding agent in any terminal, and it appears here at once. There is nothing to install
      in it.
    </p>
    {atDesk() && (
      <a class="button primary" href="/chats/new">
        Or start a chat here
      </a>
    )}
    <p>To answer your terminals' questions from this page:</p>
    <Command text="agent-hub hooks install --answer" />
  </Empty>
);
