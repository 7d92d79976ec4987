// How every part of a trace shows a status, a length of time and the way to a message.

import { elapsed } from "../core/format";
import { links } from "../core/router";
import { listed } from "../history/filters";

export const STATUS_TONE: Record<Api.Step["status"], string> = {
  ok: "",
  failed: "bad",
  denied: "warn",
  stopped: "warn",
  running: "",
  waiting: "warn",
  unfinished: "warn",
};

export const length = (seconds: number | null) =>
  seconds == null ? "N/A" : seconds ? elapsed(seconds) : "0 s";

export const percent = (part: number, whole: number) =>
  `${((100 * part) / Math.max(whole, 0.001)).toFixed(2)}%`;

export const messageLink = (sessionId: string, message: string | null) =>
  message ? listed(links.chat(sessionId), { message }) : undefined;
