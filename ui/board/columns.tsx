// A column for each status. Cards keep their places while the pointer is on them.

import { useSignal } from "@preact/signals";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { useFocusKept } from "../core/hooks";
import { MODIFIER } from "../core/keys";
import { address, segments } from "../core/router";
import { type Steady, useSteady } from "../core/steady";
import { classes } from "../parts/classes";
import { Paused } from "../parts/filters";
import { Card } from "./card";
import { useLifting } from "./lifting";
import type { Move } from "./moves";
import { labelOf, passesFilter, spotlight } from "./task-list";
import "./columns.css";

const CARDS_AT_FIRST = 40;
const MORE_CARDS = 200;

interface Placed {
  key: string;
  task: Api.Task;
  /** The task as it last was in the column that shows it. A move binds to this. */
  seen: Api.Task;
}

function keepPlace(old: Placed, current: Placed | undefined) {
  if (current?.task.status === old.seen.status) return current;
  return { ...old, task: current?.task ?? old.task };
}

export function Columns({ list, move }: { list: Api.TaskList; move: Move }) {
  const steady = useSteady<Placed>(".card, .column");
  useMemo(() => steady.reset(), [address.value]);
  const order = list.choices.priorities;
  const wanted = list.tasks
    .filter(passesFilter)
    .sort((a, b) => order.indexOf(a.priority) - order.indexOf(b.priority))
    .map((task) => ({ key: `${task.id} ${task.path}`, task, seen: task }));
  const placed = steady.arrange(wanted, keepPlace);
  const byStatus = Map.groupBy(placed, ({ seen }) => seen.status);
  // An empty column gives its width to the others, but not under the pointer.
  const filled = useRef(byStatus);
  if (!steady.held) filled.current = byStatus;

  const lifting = useLifting(
    list.columns,
    (id) => placed.find(({ task }) => task.id === id)?.seen,
    (seen, to) => move(seen, to).then(steady.release),
  );
  const lifted = lifting.lifted.value;
  const from = list.columns.find(({ status }) => status === lifted?.task.status);
  useFocusKept();
  const lit = useSpotlight(list);

  return (
    <>
      <div class="columns" {...steady.handlers} {...lifting.handlers}>
        {list.columns.map((column) => (
          <Column
            key={column.status}
            column={column}
            cards={byStatus.get(column.status) ?? []}
            narrow={!filled.current.has(column.status)}
            allowed={Boolean(from?.moves.includes(column.status))}
            lit={lit}
            lifting={lifting}
            locks={steady.locks()}
          />
        ))}
      </div>
      <Paused
        behind={steady.behind || placed.some(({ task, seen }) => task.status !== seen.status)}
        release={steady.release}
      />
      <p class="lifted-hint" role="status">
        {lifted?.keyboard &&
          `Move ${lifted.task.id} to ${labelOf(list.columns, lifted.over)}? h and l choose, ${MODIFIER}+Enter drops, Esc cancels.`}
      </p>
    </>
  );
}

/** Give the id of the card in the spotlight, and focus a new one once no dialog covers it. */
function useSpotlight(list: Api.TaskList) {
  const lit = spotlight.value?.project === list.project ? spotlight.value : undefined;
  const covered = segments().length > 1;
  useLayoutEffect(() => {
    if (!lit?.takesFocus || covered) return;
    const card = document.querySelector<HTMLElement>(`.card[data-id="${CSS.escape(lit.id)}"]`);
    if (!card) return;
    card.focus();
    spotlight.value = { ...lit, takesFocus: false };
  });
  return lit?.id;
}

interface ColumnProps {
  column: Api.Column;
  cards: Placed[];
  narrow: boolean;
  /** Whether the rules let the lifted card come here. */
  allowed: boolean;
  lit: string | undefined;
  lifting: ReturnType<typeof useLifting>;
  locks: ReturnType<Steady<Placed>["locks"]>;
}

function Column({ column, cards, narrow, allowed, lit, lifting, locks }: ColumnProps) {
  const { status, label, wip_limit } = column;
  const limit = useSignal(CARDS_AT_FIRST);
  const lifted = lifting.lifted.value;
  const shown = cards.filter(({ task }, index) => index < limit.value || task.id === lit);
  const over = (event: DragEvent) => {
    if (!lifting.lifted.value) return;
    event.preventDefault();
    lifting.hover(status);
  };
  const drop = (event: DragEvent) => {
    event.preventDefault();
    lifting.drop(status);
  };
  return (
    <section
      class={classes(
        "column",
        narrow && "narrow",
        allowed && "allowed",
        lifted?.over === status && "over",
      )}
      aria-label={label}
      onDragEnter={over}
      onDragOver={over}
      onDrop={drop}
    >
      <h2>
        <span class="clip">{label}</span>
        <span class="muted" title={wip_limit ? `The limit for agents is ${wip_limit}` : undefined}>
          {cards.length}
        </span>
      </h2>
      <div class="cards">
        {shown.map(({ key, task }) => (
          <Card
            key={key}
            task={task}
            lifted={lifted?.task.id === task.id}
            size={locks.get(task.id)}
          />
        ))}
        {cards.length > shown.length && (
          <button class="button quiet" onClick={() => (limit.value += MORE_CARDS)}>
            {cards.length - shown.length} more
          </button>
        )}
      </div>
    </section>
  );
}
