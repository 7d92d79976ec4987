// How far each of the latest chats was read in this browser.

import { preferences } from "../core/stored";

const REMEMBERED_CHATS = 200;

/** The time of the last message seen. A chat never opened has nothing new. */
export function readUntil(sessionId: string): number {
  return preferences.get("read")?.[sessionId] ?? Infinity;
}

export function markRead(sessionId: string, ts: number) {
  const { [sessionId]: before, ...others } = preferences.get("read") ?? {};
  if (ts === before) return;
  const kept = Object.entries(others).slice(-REMEMBERED_CHATS);
  preferences.set("read", Object.fromEntries([...kept, [sessionId, ts]]));
}
