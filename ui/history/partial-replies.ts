// Where the replies belong that were cut off before the agent wrote them to its transcript.

import type { Page } from "./pages";

/** By the id of the message that they follow. */
export type PartialReplies = Map<string, Api.PartialReply[]>;

export const hasText = ({ role, blocks }: Api.Message, text: string) =>
  role === "assistant" && blocks.some((it) => it.type === "text" && it.text.includes(text.trim()));

/** Leaves out a reply that lies outside `pages`, or that the transcript has after all. */
export function placePartialReplies(replies: Api.PartialReply[], pages: Page[]): PartialReplies {
  const messages = replies.length ? pages.flatMap((page) => page.messages) : [];
  const placed: PartialReplies = new Map();
  for (const reply of replies) {
    const at = messages.findLastIndex(({ ts }) => ts && ts <= reply.started_at);
    if (at < 0 || (at === messages.length - 1 && pages.at(-1)?.has_newer)) continue;
    if (messages.slice(at, at + 2).some((message) => hasText(message, reply.text))) continue;
    const { uuid } = messages[at];
    placed.set(uuid, [...(placed.get(uuid) ?? []), reply]);
  }
  return placed;
}
