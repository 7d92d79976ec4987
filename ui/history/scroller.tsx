// The box in which a conversation scrolls. It keeps its place as pages come and go.

import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { useMounted } from "../core/hooks";
import { useKeys } from "../core/keys";
import type { Pages } from "./pages";
import { markRead } from "./read-marks";
import { useReading } from "./reading";
import { useTarget } from "./target";
import type { Viewport } from "./viewport";

const STEP = 120;

interface Props {
  viewport: Viewport;
  pages: Pages;
  target: string;
  searched: string;
  toLatest: () => void;
  children: ComponentChildren;
}

export function Scroller({ viewport, pages, target, searched, toLatest, children }: Props) {
  const { sessionId, subagent } = useReading();

  function keepAtEnd() {
    if (!viewport.keepAtEnd()) return false;
    const ts = pages.messages.peek().at(-1)?.ts;
    if (ts && !document.hidden && !subagent) markRead(sessionId, ts);
    return true;
  }

  function onScroll() {
    const last = pages.held.peek().at(-1);
    if (!last) return;
    if (last.has_newer) viewport.follow(false);
    else viewport.check();
    pages.fill();
  }

  // A render runs before the page changes, so this is the place that the user sees.
  const restore = viewport.ref.current && !viewport.following.peek() ? viewport.anchor() : null;
  const jump = pages.jumpedTo.value;
  const jumpDone = useRef<typeof jump>(undefined);
  useLayoutEffect(() => {
    const jumped = jump !== jumpDone.current;
    jumpDone.current = jump;
    if (jumped) viewport.follow(!jump?.from && !(jump?.around && target));
    if (jumped && jump?.from) viewport.box.scrollTop = 0;
    else if (!keepAtEnd()) restore?.();
    if (jumped) queueMicrotask(() => pages.fill()); // once the target is in sight
  });
  useTarget(viewport, target, searched);
  useMounted((signal) => {
    const sizes = new ResizeObserver(() => keepAtEnd() || onScroll());
    for (const it of [viewport.box, ...viewport.box.children]) sizes.observe(it);
    signal.addEventListener("abort", () => sizes.disconnect());
  });
  useKeys("Reader", [
    { keys: ["J"], does: "Next prompt", run: () => viewport.toPrompt(1) },
    { keys: ["K"], does: "Previous prompt", run: () => viewport.toPrompt(-1) },
    { keys: ["j"], does: "Scroll down", run: () => viewport.box.scrollBy(0, STEP) },
    { keys: ["k"], does: "Scroll up", run: () => viewport.box.scrollBy(0, -STEP) },
    {
      keys: ["g g"],
      does: "Go to the first message",
      command: true,
      run: () => pages.jump({ from: "start" }),
    },
    { keys: ["G"], does: "Go to the latest message", command: true, run: toLatest },
  ]);

  return (
    <div
      class="scroller"
      tabIndex={0}
      role="region"
      aria-label="Conversation"
      ref={viewport.ref}
      onScroll={onScroll}
    >
      {children}
    </div>
  );
}
