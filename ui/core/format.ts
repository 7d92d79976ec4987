// Numbers, times and names as people say them.

export const now = () => Date.now() / 1000;

/** `41 s`, `3 min`, `2 h`: the same steps as the CLI's. */
export function duration(seconds: number) {
  if (seconds >= 2 * 86400) return `${Math.floor(seconds / 86400)} d`;
  if (seconds >= 2 * 3600) return `${Math.floor(seconds / 3600)} h`;
  if (seconds >= 60) return `${Math.floor(seconds / 60)} min`;
  return `${Math.max(0, Math.floor(seconds))} s`;
}

/** A measured length, to two units: `120 ms`, `4.2 s`, `3 min 5 s`. */
export function elapsed(seconds: number) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 10) return `${seconds.toFixed(1)} s`;
  const whole = Math.round(seconds);
  if (whole < 60) return `${whole} s`;
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(whole / 3600)} h ${Math.floor((whole % 3600) / 60)} min`;
}

// Without Intl, whose first use holds up the page's first picture for longer than drawing it does.
export function exactClock(at: number) {
  const date = new Date(at * 1000);
  return [date.getHours(), date.getMinutes(), date.getSeconds()]
    .map((part) => String(part).padStart(2, "0"))
    .join(":");
}
export const clock = (at: number) => exactClock(at).slice(0, 5);

/** `Mar 5`. */
const day = (at: number) => new Date(at * 1000).toDateString().slice(4, 10).replace(" 0", " ");
const dayAndYear = (at: number) => `${day(at)}, ${new Date(at * 1000).getFullYear()}`;
export const fullDate = (at: number) => `${dayAndYear(at)}, ${clock(at)}`;

/** The time if it was today, else the day. */
export function when(at: number) {
  const [then, today] = [new Date(at * 1000), new Date()];
  if (then.toDateString() === today.toDateString()) return clock(at);
  return then.getFullYear() === today.getFullYear() ? day(at) : dayAndYear(at);
}

/** The time, after the day if that was not today. */
export function moment(at: number) {
  return when(at) === clock(at) ? clock(at) : `${when(at)}, ${clock(at)}`;
}

/** `950`, `48k`, `1.2M`. */
export function compact(number: number) {
  if (number < 1000) return String(number);
  if (number < 999_500) return `${+(number / 1000).toFixed(number < 10_000 ? 1 : 0)}k`;
  return `${+(number / 1e6).toFixed(1)}M`;
}

export function count(number: number, noun: string, plural = `${noun}s`) {
  return `${String(number).replace(/\B(?=(\d{3})+$)/g, ",")} ${number === 1 ? noun : plural}`;
}

export function basename(path: string | null | undefined) {
  return path?.replace(/\/+$/, "").split("/").at(-1) || path || "";
}

/** `in_progress` as `In progress`. */
export function words(name: string) {
  const spaced = name.replaceAll("_", " ");
  return spaced.charAt(0).toUpperCase() + spaced.slice(1);
}

/** Whether every word of `wanted` occurs in `fields`. */
export function matches(wanted: string, fields: unknown[]) {
  const text = fields.join(" ").toLowerCase();
  return wanted
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.includes(word));
}

/**
 * Spell out the characters that could make a command read differently from how it runs:
 * controls, zero-width characters and direction overrides.
 */
export function visible(text: string) {
  return text.replace(
    /[\0-\x08\x0b-\x1f\x7f-\x9f\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** The words of a Markdown text without its marks. Its lines may already have been joined. */
export function plain(markdown: string) {
  return markdown
    .slice(0, 1000)
    .replace(/```\w*|(?<!\S)[-=*_|:]{3,}(?!\S)/g, "")
    .replace(/^ *(#|>|[-*+]( \[[ x]\])?) +|(?<!\S)#{2,6} +/gm, "")
    .replace(/!?\[([^\]]*)\]\([^)]*\)/g, "$1")
    .replace(
      /`+([^`]+)`+|(?<![\w*])(\*{1,3}|_(?!_)|~~)([^\s*]|[^\s*].*?\S)\2(?![\w*])/g,
      (_, code, _mark, text) => code ?? text.replaceAll("`", ""),
    )
    .trim();
}
