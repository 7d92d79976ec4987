// The one connection to the daemon's events. A browser allows six connections to a host, so a
// stream for each tab would starve the seventh: a shared worker runs this for all of them.

/**
 * @typedef {"connecting" | "live" | "lost" | "unauthorized"} Status
 * @typedef {(kind: string, data: any) => void} Listener
 */

/** @type {(keyof Api.Events)[]} */
const KINDS = [
  "snapshot",
  "agent",
  "transcript",
  "trace",
  "chat",
  "task",
  "board",
  "question",
  "ledger",
];
const RETRY_MS = { first: 250, longest: 2000, unauthorized: 10_000 };
// EventSource hides heartbeats, so a stalled daemon or a dropped tunnel shows only by asking.
const HEALTH_MS = { indexing: 500, otherwise: 10_000, timeout: 8000 };

export class Stream {
  /** @type {Set<Listener>} */
  #listeners = new Set();
  /** @type {Status} */
  #status = "connecting";
  /** For a tab that joins later. @type {Map<string, Api.Agent>} */
  #agents = new Map();
  /** @type {Api.HealthReport | undefined} */
  #health;
  /** @type {EventSource | undefined} */
  #source;
  #timer = 0;
  #retry = RETRY_MS.first;

  /** @param {Listener} listener */
  join(listener) {
    this.#listeners.add(listener);
    if (this.#status !== "live") return this.#connect();
    listener("snapshot", { agents: [...this.#agents.values()] });
    listener("status", this.#status);
    if (this.#health) listener("health", this.#health);
  }

  /** @param {Listener} listener */
  leave(listener) {
    this.#listeners.delete(listener);
  }

  /** @type {Listener} */
  #tell = (kind, data) => {
    if (kind === "status") this.#status = data;
    for (const listener of this.#listeners) listener(kind, data);
  };

  #connect() {
    clearTimeout(this.#timer);
    this.#source?.close();
    const source = (this.#source = new EventSource("/api/stream/events"));
    for (const kind of KINDS) {
      source.addEventListener(kind, (event) => this.#receive(kind, JSON.parse(event.data)));
    }
    source.onerror = () => this.#lose(source);
    this.#timer = setTimeout(() => this.#lose(source), HEALTH_MS.timeout);
  }

  /** @type {Listener} */
  #receive = (kind, data) => {
    if (kind === "snapshot") this.#agents.clear();
    /** @type {Api.Agent[]} */
    const agents = kind === "snapshot" ? data.agents : kind === "agent" ? [data] : [];
    for (const agent of agents) {
      for (const alias of agent.aliases) this.#agents.delete(alias);
      if (agent.group === "finished") this.#agents.delete(agent.session_id);
      else this.#agents.set(agent.session_id, agent);
    }
    this.#tell(kind, data);
    if (kind === "snapshot") {
      this.#retry = RETRY_MS.first;
      this.#tell("status", "live");
      this.#watchHealth();
    }
  };

  async #watchHealth() {
    clearTimeout(this.#timer);
    const source = this.#source;
    const { health } = await askHealth();
    if (source !== this.#source || !source) return;
    if (!health) return this.#lose(source);
    this.#tell("health", (this.#health = health));
    const busy = health.indexing.done < health.indexing.total;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#watchHealth(), HEALTH_MS[busy ? "indexing" : "otherwise"]);
  }

  /** @param {EventSource} source */
  async #lose(source) {
    if (source !== this.#source) return;
    clearTimeout(this.#timer);
    source.close();
    this.#source = undefined;
    if (this.#status === "live") this.#tell("status", "lost");
    const { refused } = await askHealth();
    if (this.#source) return; // a new tab has connected meanwhile
    this.#tell("status", refused ? "unauthorized" : "lost");
    this.#timer = setTimeout(() => this.#connect(), refused ? RETRY_MS.unauthorized : this.#retry);
    this.#retry = Math.min(this.#retry * 2, RETRY_MS.longest);
  }
}

/** @returns {Promise<{health?: Api.HealthReport, refused?: boolean}>} */
async function askHealth() {
  try {
    const response = await fetch("/api/health", { signal: AbortSignal.timeout(HEALTH_MS.timeout) });
    return response.ok ? { health: await response.json() } : { refused: response.status === 401 };
  } catch {
    return {};
  }
}
