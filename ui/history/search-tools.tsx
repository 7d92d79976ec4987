// The filters and the order of a search.

import { useSignal } from "@preact/signals";
import { go, here, param } from "../core/router";
import { Select } from "../parts/filters";

const KINDS = [
  { value: "", label: "All text" },
  { value: "title,prompt", label: "Prompts" },
  { value: "reply", label: "Replies" },
  { value: "tool", label: "Tool calls" },
  { value: "output", label: "Tool output" },
];
const DATES = "dates";
const PERIODS = [
  { value: "", label: "Any time" },
  { value: "1d", label: "Past day" },
  { value: "7d", label: "Past week" },
  { value: "30d", label: "Past month" },
  { value: "365d", label: "Past year" },
  { value: DATES, label: "Dates…" },
];
const ORDERS = [
  { value: "", label: "Best" },
  { value: "newest", label: "Newest" },
];

export function SearchTools() {
  const choseDates = useSignal(false);
  const hasDates = choseDates.value || Boolean(param("until")) || param("since").includes("-");
  function choosePeriod(period: string) {
    choseDates.value = period === DATES;
    go(here({ since: period === DATES ? null : period, until: null }));
  }
  return (
    <>
      <div class="line search-tools">
        <Select
          aria-label="Kind"
          value={param("kind")}
          options={KINDS}
          onChange={(kind) => go(here({ kind }))}
        />
        <Select
          aria-label="Time"
          value={hasDates ? DATES : param("since")}
          options={PERIODS}
          onChange={choosePeriod}
        />
        <Select
          aria-label="Order"
          value={param("sort")}
          options={ORDERS}
          onChange={(sort) => go(here({ sort }))}
        />
      </div>
      {hasDates && (
        <div class="line">
          <Day label="From" name="since" />
          <Day label="To" name="until" />
        </div>
      )}
    </>
  );
}

function Day({ label, name }: { label: string; name: string }) {
  return (
    <input
      type="date"
      aria-label={label}
      title={label}
      max="9998-12-31"
      defaultValue={param(name)}
      onChange={({ currentTarget: { value } }) => {
        // A year that is still being typed, such as 0020, is no date yet.
        if (!value.startsWith("0")) go(here({ [name]: value }), { replace: true });
      }}
    />
  );
}
