// Requests to the daemon. Routes, bodies and answers are typed from its OpenAPI description.

export class Failure extends Error {
  /** @param {string} message @param {number} status 0 when there was no answer */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/**
 * `params` fills the route's `{placeholders}`, and the rest of it becomes the query.
 * @template {keyof Api.Routes} R
 * @param {R} route such as "GET /api/sessions/{id}"
 * @param {Api.Routes[R]["params"]} [params]
 * @param {Api.Routes[R]["body"]} [body]
 * @returns {Promise<Api.Routes[R]["answer"]>}
 */
export async function call(route, params, body) {
  const method = route.split(" ")[0];
  let response, answer;
  try {
    response = await fetch(address(route, params), {
      method,
      ...(method !== "GET" && {
        headers: { "Content-Type": "application/json" },
        body: JSON.stringify(body ?? {}),
      }),
    });
    answer = await response.json();
  } catch {
    throw new Failure("The daemon did not answer.", 0);
  }
  if (!response.ok)
    throw new Failure(answer.error?.message ?? response.statusText, response.status);
  return answer;
}

/** @template {keyof Api.Routes} R @param {R} route @param {Api.Routes[R]["params"]} [params] */
export function address(route, params) {
  /** @type {Record<string, unknown>} */
  const rest = { ...params };
  const path = route.split(" ")[1].replace(/\{(\w+)\}/g, (_, name) => {
    const value = String(rest[name]);
    delete rest[name];
    return encodeURIComponent(value);
  });
  return path + query(rest);
}

/** A query string, without the empty values. @param {Record<string, unknown>} values */
export function query(values) {
  const search = new URLSearchParams();
  for (const [name, value] of Object.entries(values)) {
    if (value != null && value !== "") search.set(name, String(value));
  }
  return search.size ? `?${search}`.replaceAll("%2F", "/") : "";
}

/** @param {unknown} error */
export function explain(error) {
  return error instanceof Error ? error.message : String(error);
}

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
