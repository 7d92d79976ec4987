// For the pages that are still custom elements.

import { addScope, nextOrder } from "./keys.ts";

export * from "./keys.ts";

export function bind(owner, title, shortcuts) {
  const scope = {
    title,
    shortcuts,
    order: nextOrder(),
    get dialog() {
      return owner.querySelector(":scope > dialog")?.classList[0];
    },
  };
  owner.signal.addEventListener("abort", addScope(scope));
}
