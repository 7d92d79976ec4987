// Hooks that tie a component to the daemon's answers, its events and the clock.

import { useSignal } from "@preact/signals";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { Failure, explain } from "./api";
import { Resource } from "./resource";
import { type StoreEvents, store } from "./store";

/** A ref that holds the newest `value`, for a listener that outlives the render that made it. */
export function useLatest<T>(value: T) {
  const latest = useRef(value);
  latest.current = value;
  return latest;
}

/** Run `start` once the component is on the page. Its signal is aborted when it leaves. */
export function useMounted(start: (signal: AbortSignal) => unknown, inputs: unknown[] = []) {
  useLayoutEffect(() => {
    const life = new AbortController();
    start(life.signal);
    return () => life.abort();
  }, inputs);
}

export function useEvent<K extends keyof StoreEvents>(
  kind: K,
  listener: (data: StoreEvents[K]) => unknown,
) {
  const latest = useLatest(listener);
  useMounted((signal) => store.on(kind, (data) => latest.current(data), signal), [kind]);
}

/** Run `action` on a timer while the page is visible, and when it becomes visible again. */
export function useInterval(ms: number, action: () => unknown) {
  const latest = useLatest(action);
  useMounted(
    (signal) => {
      const tick = () => document.hidden || latest.current();
      const timer = setInterval(tick, ms);
      document.addEventListener("visibilitychange", tick, { signal });
      signal.addEventListener("abort", () => clearInterval(timer));
    },
    [ms],
  );
}

/** Fetch now and after each gap in the stream. A change of `inputs` starts a new, empty resource. */
export function useResource<T>(fetcher: () => Promise<T>, inputs: unknown[] = []) {
  const latest = useLatest(fetcher);
  const resource = useMemo(() => new Resource(() => latest.current()), inputs);
  useMounted(resource.load, [resource]);
  useEvent("resumed", resource.load);
  return resource;
}

/**
 * The state of a form's request. `run` ignores a second call while one is under way, and tells
 * whether its own worked. An error goes at the next try, or when a lost daemon is back.
 */
export function useAction() {
  const busy = useSignal(false);
  const error = useSignal<Error | string | undefined>(undefined);
  useEvent("resumed", () => {
    if (error.value instanceof Failure && !error.value.status) error.value = undefined;
  });
  async function run(action: () => Promise<unknown>) {
    if (busy.value) return false;
    [busy.value, error.value] = [true, undefined];
    try {
      await action();
      return true;
    } catch (failure) {
      error.value = failure instanceof Error ? failure : explain(failure);
      return false;
    } finally {
      busy.value = false;
    }
  }
  return { busy, error, run };
}

/**
 * Keep the focus across a render that moves the focused element, which blurs it. An element that
 * is made anew, such as a card in another column, is found again by its `data-id`.
 */
export function useFocusKept() {
  const focused = document.activeElement;
  useLayoutEffect(() => {
    if (!(focused instanceof HTMLElement) || document.activeElement !== document.body) return;
    const { id } = focused.dataset;
    const heir = focused.isConnected
      ? focused
      : id && document.querySelector<HTMLElement>(`[data-id="${CSS.escape(id)}"]`);
    if (heir) heir.focus({ preventScroll: true });
  });
}
