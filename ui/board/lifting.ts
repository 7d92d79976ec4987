// The keys of the board, and the card that is in the air by pointer or by keyboard.

import { useSignal } from "@preact/signals";
import { MODIFIER, findAll, isModEnter, step, useKeys } from "../core/keys";
import { go, links } from "../core/router";
import { atDesk } from "../devices/viewer";
import type { Move } from "./moves";

export interface Lifted {
  /** The task as it was when it was picked up. */
  task: Api.Task;
  over: Api.TaskStatus;
  keyboard: boolean;
}

const cardsIn = (within: ParentNode | null) => findAll(within, ".card");

/** `seenAs` gives the task that a card stands for, as the board shows it. */
export function useLifting(
  columns: Api.Column[],
  seenAs: (id?: string) => Api.Task | undefined,
  move: Move,
) {
  const lifted = useSignal<Lifted>();
  const taskAt = (element: EventTarget | null) =>
    element instanceof Element
      ? seenAs(element.closest<HTMLElement>(".card")?.dataset.id)
      : undefined;
  const cancel = () => void (lifted.value = undefined);

  function hover(over: Api.TaskStatus) {
    if (lifted.value && lifted.value.over !== over) lifted.value = { ...lifted.value, over };
  }

  function drop(to = lifted.value?.over) {
    const task = lifted.value?.task;
    cancel();
    return task && to ? move(task, to) : false;
  }

  function toggle() {
    const task = taskAt(document.activeElement);
    const lifts = !lifted.value && task && !task.error && atDesk();
    lifted.value = lifts ? { task, over: task.status, keyboard: true } : undefined;
  }

  function down(by: number) {
    if (!lifted.value) step(cardsIn(document.activeElement?.closest(".column") ?? document), by);
  }

  function across(by: number) {
    if (!lifted.value) return focusAcross(by);
    const at = columns.findIndex(({ status }) => status === lifted.value?.over) + by;
    if (!columns[at]) return;
    hover(columns[at].status);
    findAll(document, ".column")[at].scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  function peek() {
    const owner = taskAt(document.activeElement)?.owner;
    return owner ? go(links.agent(owner.session_id)) : false;
  }

  useKeys("Board", [
    { keys: ["j", "ArrowDown"], does: "Next card", run: () => down(1) },
    { keys: ["k", "ArrowUp"], does: "Previous card", run: () => down(-1) },
    { keys: ["h", "ArrowLeft"], does: "Column to the left", run: () => across(-1) },
    { keys: ["l", "ArrowRight"], does: "Column to the right", run: () => across(1) },
    { keys: ["m"], does: "Pick the card up, or put it back", run: toggle },
    {
      keys: [`${MODIFIER}+ENTER`],
      does: "Drop the card in the chosen column",
      run: (event) => (event && isModEnter(event) ? drop() : false),
    },
    { keys: ["Space"], does: "Peek at the card's owner", run: peek },
  ]);

  const handlers = {
    onKeyDown(event: KeyboardEvent) {
      const target = event.target as HTMLElement;
      const opens = event.key === "Enter" && !isModEnter(event);
      if (event.key === "Escape" && lifted.value) cancel();
      else if (!opens || !target.matches(".card")) return;
      else if (!lifted.value) target.querySelector("a")?.click();
      event.preventDefault();
    },
    onDragStart(event: DragEvent) {
      const task = taskAt(event.target);
      if (!task) return;
      event.dataTransfer?.setData("text/plain", task.id);
      lifted.value = { task, over: task.status, keyboard: false };
    },
    onDragEnd: cancel,
    onFocusOut: () => lifted.value?.keyboard && cancel(),
  };
  return { lifted, hover, drop, handlers };
}

function focusAcross(by: number) {
  const columns = findAll(document, ".column:has(.card)").map(cardsIn);
  const focused = document.activeElement?.closest(".card") as HTMLElement;
  const at = columns.findIndex((cards) => cards.includes(focused));
  const cards = columns[at < 0 ? 0 : at + by];
  if (cards) step([cards[Math.min(columns[at]?.indexOf(focused) ?? 0, cards.length - 1)]], 0);
}
