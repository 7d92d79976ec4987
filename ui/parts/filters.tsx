// Form controls, and the filters that live in the address.

import type { ComponentChildren, ComponentProps } from "preact";
import { go, here, param } from "../core/router";
import { store } from "../core/store";
import { preferences } from "../core/stored";
import { machineOf, placeName } from "../machines/names";
import { Icon } from "./icons";

export function Field({ label, children }: { label: string; children: ComponentChildren }) {
  return (
    <label class="field">
      <span>{label}</span>
      {children}
    </label>
  );
}

export interface SelectProps extends Pick<
  ComponentProps<"select">,
  "class" | "name" | "disabled" | "aria-label" | "title"
> {
  value: string;
  options: { value: string; label?: string; disabled?: boolean }[];
  onChange: (value: string) => unknown;
}

/** A value that is not among the options joins them, so it is never lost. */
export function Select({ value, options, onChange, ...attributes }: SelectProps) {
  const all: SelectProps["options"] = options.some((it) => it.value === value)
    ? options
    : [{ value }, ...options];
  return (
    <select {...attributes} value={value} onChange={(it) => onChange(it.currentTarget.value)}>
      {all.map((it) => (
        <option key={it.value} value={it.value} disabled={it.disabled}>
          {it.label ?? it.value}
        </option>
      ))}
    </select>
  );
}

interface SegmentedProps {
  name: string;
  choices: { label: ComponentChildren; href: string; current: boolean }[];
  /** Whether a choice takes the place of this address in the history. */
  replace?: boolean;
}

export function Segmented({ name, choices, replace }: SegmentedProps) {
  return (
    <nav class="segmented" aria-label={name}>
      {choices.map(({ label, href, current }) => (
        <a href={href} aria-current={current} data-replace={replace || undefined}>
          {label}
        </a>
      ))}
    </nav>
  );
}

/** The box that `/` reaches, kept in `?q=`. */
export function FilterBox({ label }: { label: string }) {
  return (
    <div class="filter">
      <Icon name="search" />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        autocomplete="off"
        maxLength={500}
        value={param("q")}
        onInput={({ currentTarget }) => go(here({ q: currentTarget.value }), { replace: true })}
      />
      <kbd aria-hidden>/</kbd>
    </div>
  );
}

/** Each project by its folder's name, or by its whole path where two share a name. */
export function projectOptions() {
  const roots = store.projects.value ?? [];
  const byName = Map.groupBy(roots, placeName);
  return roots.map((value) => ({
    value,
    label: byName.get(placeName(value))?.length === 1 ? placeName(value) : value,
  }));
}

/** The project in the address, else the one chosen last, else one in which an agent works. */
export function currentProject(): string {
  if (param("project")) return param("project");
  const roots = store.projects.value ?? [];
  const holdersFirst = store.agents.value.toSorted((a, b) => Number(!a.task) - Number(!b.task));
  const busy = holdersFirst.map((it) => it.project);
  // Work goes to another machine only by the user's choice, or where this one has no project.
  const local = [...busy, ...roots].filter((root) => !machineOf(root));
  const guesses = [preferences.get("project"), ...local, ...busy, roots[0]];
  return guesses.find((root) => roots.includes(root)) ?? "";
}

/** `all` labels the choice of no project. */
export function ProjectSelect({ value, all }: { value: string; all?: string }) {
  const choose = (project: string) => {
    if (project) preferences.set("project", project);
    go(here({ project }));
  };
  const options = [...(all ? [{ value: "", label: all }] : []), ...projectOptions()];
  return (
    <Select
      class="project-select"
      aria-label="Project"
      value={value}
      options={options}
      onChange={choose}
    />
  );
}

/** Says that a list is being held still, and offers its true order. */
export function Paused({ behind, release }: { behind: boolean; release: () => void }) {
  if (!behind) return null;
  return (
    <button class="paused button" onClick={release}>
      <Icon name="pause" />
      Order held under your pointer
    </button>
  );
}
