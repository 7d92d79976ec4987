// What the items of a conversation need to know of the reader around them.

import { createContext } from "preact";
import { useContext } from "preact/hooks";

export interface Reading {
  sessionId: string;
  subagent: string;
  /** The id of the message to mark. */
  target: string;
  /** Only prompts and final answers are shown. */
  focused: boolean;
  /** The agent's label. */
  agent: string;
  /** What a call without a result is, if it may still get one. */
  busy: "waiting" | "running" | "";
  /** By their call's id. */
  results: Map<string, Api.ToolResult & { message: Api.Message }>;
  cwd: string | null;
  subagents: Api.Subagent[];
  ledger?: Api.SessionLedger;
  firstUnread?: string;
  /** What the user has unfolded or folded, by key. */
  open: ReadonlyMap<string, boolean>;
  toggle: (key: string, open: boolean) => void;
}

export const ReadingContext = createContext<Reading | null>(null);
export const useReading = () => useContext(ReadingContext)!;

export function resultsOf(messages: Api.Message[]): Reading["results"] {
  return new Map(
    messages.flatMap((message) =>
      message.blocks
        .filter((block) => block.type === "tool_result")
        .map((result) => [result.tool_use_id, { ...result, message }] as const),
    ),
  );
}
