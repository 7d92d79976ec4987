// How far each of the latest chats was read in this browser.

import { preferences } from "../../core/stored.js";

const REMEMBERED_CHATS = 200;

/** The time of the last message seen. A chat never opened has nothing new. @param {string} sessionId @returns {number} */
export function readUntil(sessionId) {
  return preferences.get("read")?.[sessionId] ?? Infinity;
}

/** @param {string} sessionId @param {number} ts */
export function markRead(sessionId, ts) {
  const { [sessionId]: before, ...others } = preferences.get("read") ?? {};
  if (ts === before) return;
  const kept = Object.entries(others).slice(-REMEMBERED_CHATS);
  preferences.set("read", Object.fromEntries([...kept, [sessionId, ts]]));
}
