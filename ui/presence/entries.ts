// Which headings and rows Home lists, and in which order.

import { useMemo } from "preact/hooks";
import { matches, words } from "../core/format";
import { param } from "../core/router";
import type { Steady } from "../core/steady";
import { store } from "../core/store";
import { otherMachines, placeName } from "../machines/names";
import { nameOf, sentence } from "./agent";

/** A heading, which has a label, or a row. */
export interface Entry {
  key: string;
  agent?: Api.Agent;
  label?: string;
  size?: number;
}

function trueEntries(): Entry[] {
  const wanted = param("q");
  const shown = store.agents.value.filter(
    (it) =>
      !wanted ||
      matches(wanted, [
        nameOf(it),
        it.project,
        otherMachines().length ? it.machine : "",
        it.branch,
        it.model,
        it.agent,
        it.task,
        it.lifecycle,
        sentence(it),
      ]),
  );
  const byProject = param("by") === "project";
  const groups = Map.groupBy(shown, (it) =>
    byProject && it.group !== "finished" ? (it.project ?? "") : it.group,
  );
  return [...groups].flatMap(([name, members]) => {
    const label = byProject && name !== "finished" ? placeName(name) || "No project" : words(name);
    const rows =
      name !== "finished"
        ? members
        : param("finished") || wanted
          ? members.toSorted((a, b) => b.since - a.since)
          : [];
    return [
      { key: `group ${name}`, label, size: members.length },
      ...rows.map((agent) => ({ key: agent.session_id, agent })),
    ];
  });
}

/** Whether the questions have come. They follow the agents, and belong to the first picture. */
export const isComplete = () => Boolean(store.questions.value ?? store.questions.error);

/** The entries to show. While the list is held, newcomers gather under a heading of their own. */
export function useEntries(steady: Steady<Entry>): Entry[] {
  // `settled` is how many entries there were when the list was last in its true order.
  const last = useMemo(() => ({ view: "", settled: 0 }), []);
  const view = [isComplete(), ...["q", "by", "finished"].map(param)].join("\n");
  if (view !== last.view || !isComplete()) steady.reset();
  last.view = view;

  const entries = steady.arrange(trueEntries(), (old, current) =>
    old.label ? old : (current ?? { key: old.key, agent: store.agent(old.key) }),
  );
  if (!steady.behind) last.settled = entries.length;
  const newcomers = entries.slice(last.settled).filter(({ label }) => !label);
  const heading = { key: "group new", label: "Just in", size: newcomers.length };
  return [...entries.slice(0, last.settled), ...(newcomers.length ? [heading, ...newcomers] : [])];
}
