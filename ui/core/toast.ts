// The short message that tells how something went. The shell shows it.

import { signal } from "@preact/signals";
import { explain } from "./api";

export const lastToast = signal<{ message: string; failed: boolean; long?: boolean }>();

/** One that tells of a failure, or is `long`, stays for longer. */
export function toast(message: string, { failed = false, long = false } = {}) {
  lastToast.value = { message, failed, long };
}

/** Tell of a failure by toast, and return whether the action worked. */
export async function attempt(action: Promise<unknown>) {
  try {
    await action;
    return true;
  } catch (error) {
    toast(explain(error), { failed: true });
    return false;
  }
}

export async function copy(text: string, what: string) {
  // The clipboard is missing where the page is served over plain HTTP from another host.
  const written = navigator.clipboard?.writeText(text) ?? Promise.reject();
  await written.then(
    () => toast(`Copied ${what}`),
    () =>
      toast(`The browser refused to copy ${what}. Select it and copy by hand.`, { failed: true }),
  );
}
