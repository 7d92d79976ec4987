// Line icons on a 16-unit grid.

const PATHS = {
  back: "M10 3 5 8l5 5",
  board: "M2.5 2.5h3v11h-3zM6.5 2.5h3v7h-3zM10.5 2.5h3v9h-3z",
  branch:
    "M4.5 2v8m0 0a1.75 1.75 0 1 0 0 3.5 1.75 1.75 0 0 0 0-3.5zm7-4a1.75 1.75 0 1 0 0-3.5 1.75 1.75 0 0 0 0 3.5zm0 0c0 3-2.5 3-7 3.5",
  chart: "M2 13.5h12M4.5 11V8M8 11V3m3.5 8V6",
  chat: "M2.5 3h11v8H7.5l-3 2.5V11h-2z",
  check: "m3 8.5 3.5 3.5L13 4.5",
  chevron: "m6 3.5 4.5 4.5L6 12.5",
  close: "m4 4 8 8m0-8-8 8",
  commit: "M1.5 8h4m5 0h4M8 5.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5z",
  copy: "M5.5 5.5h8v8h-8zM10.5 3.5v-1h-8v8h1",
  down: "M8 3v10M3.5 8.5 8 13l4.5-4.5",
  edit: "m2.5 13.5.7-3.2 8-8 2.5 2.5-8 8z",
  file: "M3.5 1.5h6l3 3v10h-9zM9 1.5V5h3.5",
  folder: "M1.5 3h4.5l1.5 2h7v8h-13z",
  help: "M5.5 5.8a2.5 2.5 0 1 1 3.7 2.2C8.4 8.5 8 9 8 10m0 2.7v.1",
  ledger: "M5.5 4h8m-8 4h8m-8 4h8M2.5 4h.1m-.1 4h.1m-.1 4h.1",
  machine: "M2.5 2.5h11v4.5h-11zM2.5 9h11v4.5h-11zM5 4.75h.1M5 11.25h.1",
  pause: "M5.5 3.5v9m5-9v9",
  phone:
    "M5.5 1.5h5a1 1 0 0 1 1 1v11a1 1 0 0 1-1 1h-5a1 1 0 0 1-1-1v-11a1 1 0 0 1 1-1zM7.3 12.2h1.4",
  play: "M5 3v10l8-5z",
  plus: "M8 3v10M3 8h10",
  pulse: "M1.5 8h3l2-5 3 10 2-5h3",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zm3.3 7.8 3.2 3.2",
  send: "M8 13V3M3.5 7.5 8 3l4.5 4.5",
  spark: "M8 1.5 9.6 6.4 14.5 8 9.6 9.6 8 14.5 6.4 9.6 1.5 8l4.9-1.6z",
  stop: "M4 4h8v8H4z",
  subagent: "M3.5 2.5v6a2 2 0 0 0 2 2H13m-3-3 3 3-3 3",
  terminal: "m3 4.5 3.5 3.5L3 11.5m5.5.5H13",
  theme: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2zm0 0v12m0-9.5h4.5M8 7h5.8M8 9.5h5.7M8 12h4",
  warning: "M8 2 14.5 13.5h-13zm0 4.5v3m0 2v.1",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden>
      <path d={PATHS[name]} />
    </svg>
  );
}
