import { useRef } from "preact/hooks";
import { useLatest, useMounted } from "../core/hooks";

/** Give a function that runs `action` after `ms`. Calls made meanwhile share that one run. */
export function useThrottled(ms: number, action: () => unknown) {
  const latest = useLatest(action);
  const timer = useRef(0);
  useMounted((signal) => signal.addEventListener("abort", () => clearTimeout(timer.current)));
  return () => {
    timer.current ||= setTimeout(() => {
      timer.current = 0;
      latest.current();
    }, ms);
  };
}
