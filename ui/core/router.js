// For the pages that are still custom elements.

import { address } from "./router.ts";

export * from "./router.ts";

export const onRoute = (listener, signal) => follow(address, listener, signal);

export function follow(source, listener, signal) {
  let started = false;
  signal.addEventListener(
    "abort",
    source.subscribe(() => void (started && listener())),
  );
  started = true;
}
