// An answer from the daemon that the page shows and refreshes.

import { batch, signal } from "@preact/signals";
import { Failure, explain } from "./api";

/**
 * One request runs at a time, and calls made meanwhile merge into one more, so a burst of events
 * costs two requests and answers never cross. `value` and `error` are backed by signals.
 */
export class Resource<T> {
  #value = signal<T>();
  #error = signal<Failure>();
  #fetcher;
  #asked = 0;
  #running: Promise<void> | undefined;

  constructor(fetcher: () => Promise<T>) {
    this.#fetcher = fetcher;
  }

  /** The last answer. It stays when a later request fails. */
  get value() {
    return this.#value.value;
  }

  set value(value: T | undefined) {
    this.#value.value = value;
  }

  /** Why the last request failed, until one succeeds. */
  get error() {
    return this.#error.value;
  }

  get busy() {
    return Boolean(this.#running);
  }

  load = () => {
    this.#asked++;
    return (this.#running ??= this.#run());
  };

  async #run() {
    for (let served = 0; served !== this.#asked;) {
      served = this.#asked;
      try {
        const value = await this.#fetcher();
        batch(() => {
          this.#value.value = value;
          this.#error.value = undefined;
        });
      } catch (error) {
        if (!(error instanceof Failure)) reportError(error);
        this.#error.value = error instanceof Failure ? error : new Failure(explain(error), 0);
      }
    }
    this.#running = undefined;
  }
}
