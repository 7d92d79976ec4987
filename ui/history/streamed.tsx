// What a hub chat has streamed and its transcript does not hold yet.

import { useSignal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo } from "preact/hooks";
import { useEvent } from "../core/hooks";
import { Prompt, Reply } from "./messages";
import { useReading } from "./reading";
import { StreamedTurn } from "./streamed-turn";
import { useThrottled } from "./throttle";

const REDRAW_MS = 50;

interface Props {
  messages: Api.Message[];
  run?: Api.RunStatus;
  isMine: (event: Api.ChatEvent) => boolean;
  hidden?: boolean;
  /** Shown while there is no such text. */
  fallback: ComponentChildren;
}

export function Streamed({ messages, run, isMine, hidden, fallback }: Props) {
  const { sessionId, agent } = useReading();
  const turn = useMemo(() => new StreamedTurn(sessionId), []);
  const changes = useSignal(0);
  const redraw = () => void changes.value++;
  const redrawSoon = useThrottled(REDRAW_MS, redraw);
  useEvent("chat", (event) => {
    if (!isMine(event)) return;
    turn.take(event, messages);
    redrawSoon();
  });
  useEvent("resumed", () => {
    turn.forget();
    redraw();
  });
  useLayoutEffect(() => {
    if (run) turn.resume(run);
    redraw();
  }, [run]);

  const passages = useMemo(() => turn.unwritten(messages), [messages, changes.value]);
  if (hidden || !passages.length) return <>{fallback}</>;
  return (
    <div class="pending">
      {passages.map(({ role, text }) =>
        role === "user" ? <Prompt from="You">{text}</Prompt> : <Reply from={agent} text={text} />,
      )}
    </div>
  );
}
