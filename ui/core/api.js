// For the pages that are still custom elements.

import { Failure, explain } from "./api.ts";

export * from "./api.ts";

/**
 * An answer that a view shows and refreshes. One request runs at a time, and calls made meanwhile
 * merge into one more, so a burst of events costs two requests and answers never cross.
 * @template T
 */
export class Resource {
  /** @type {T | undefined} */
  value;
  /** @type {Failure | undefined} */
  error;
  #fetcher;
  #changed;
  #asked = 0;
  /** @type {Promise<void> | undefined} */
  #running;

  /** @param {() => Promise<T>} fetcher @param {() => void} changed */
  constructor(fetcher, changed) {
    this.#fetcher = fetcher;
    this.#changed = changed;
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
        this.value = await this.#fetcher();
        this.error = undefined;
      } catch (error) {
        if (!(error instanceof Failure)) reportError(error);
        this.error = error instanceof Failure ? error : new Failure(explain(error), 0);
      }
      this.#changed();
    }
    this.#running = undefined;
  }
}
