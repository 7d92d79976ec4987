// A click that comes just after a form appeared or moved was aimed at something else.

import { useSignal } from "@preact/signals";
import type { RefObject } from "preact";
import { useMemo } from "preact/hooks";
import { useMounted } from "../core/hooks";

const ARM_MS = 700;
const SLACK_PX = 2;

/** How far down `element` is in the window, and in the layout, which scrolling does not change. */
function placeOf(element: HTMLElement) {
  let layout = 0;
  for (let it: Element | null = element; it instanceof HTMLElement; it = it.offsetParent)
    layout += it.offsetTop;
  return { window: element.getBoundingClientRect().top, layout };
}

/** `armed` is true once `buttons` has stood still for a moment. */
export function useArming(buttons: RefObject<HTMLElement | null>) {
  const armed = useSignal(false);
  const arming = useMemo(() => {
    let timer = 0;
    let armedAt = Infinity;
    let last: ReturnType<typeof placeOf> | undefined;

    /** Take the buttons' place as it is, since the user's own doing has moved them. */
    const accept = () => void (last = buttons.current ? placeOf(buttons.current) : undefined);

    function check() {
      const before = last;
      accept();
      const moved = (by: "window" | "layout") =>
        !before || !last || Math.abs(before[by] - last[by]) > SLACK_PX;
      if (moved("window") && moved("layout")) disarm();
    }

    function disarm() {
      [armed.value, armedAt] = [false, Infinity];
      clearTimeout(timer);
      timer = setTimeout(() => ([armed.value, armedAt] = [true, performance.now()]), ARM_MS);
    }

    /** Whether the buttons have stood still since before `time`, when a press began. */
    function stillSince(time: number) {
      check();
      return armedAt <= time;
    }

    return { accept, check, disarm, stillSince };
  }, []);

  useMounted((signal) => {
    arming.check();
    const changes = new MutationObserver(arming.check);
    changes.observe(document.body, {
      subtree: true,
      childList: true,
      characterData: true,
      attributeFilter: ["class", "style"],
    });
    addEventListener("resize", arming.check, { signal });
    addEventListener("scroll", arming.check, { signal, capture: true });
    // A finger that comes down to stop a scroll, or to wake the screen, is not aiming either.
    if (matchMedia("(pointer: coarse)").matches) {
      const onScroll = ({ target }: Event) => {
        const scrolled = target as Node;
        const form = buttons.current?.closest("form") ?? null;
        if (scrolled instanceof HTMLTextAreaElement) return;
        if (scrolled.contains(form) || form?.contains(scrolled)) arming.disarm();
      };
      addEventListener("scroll", onScroll, { signal, capture: true });
      document.addEventListener("visibilitychange", arming.disarm, { signal });
    }
    signal.addEventListener("abort", () => changes.disconnect());
  });
  return { armed: armed.value, ...arming };
}
