// The one connection to the daemon's events. A browser allows six connections to a host, so a
// stream for each tab would starve the seventh: a shared worker runs this for all of them.

export type Status = "connecting" | "live" | "lost" | "unauthorized";
export type Listener = (kind: string, data: any) => void;

/** The daemon's events by name. OpenAPI describes their data, but has no place for the names. */
export interface Events {
  snapshot: Api.AgentList;
  agent: Api.Agent;
  transcript: Api.TranscriptNotice;
  trace: Api.TraceNotice;
  chat: Api.ChatEvent;
  prompts: Api.PromptsChanged;
  task: Api.TaskChange;
  board: Api.BoardChange;
  question: Api.Question;
  ledger: Api.LedgerEvent;
  machine: Api.Machine;
  limits: Api.LimitList;
}

const KINDS: (keyof Events)[] = [
  "snapshot",
  "agent",
  "transcript",
  "trace",
  "chat",
  "prompts",
  "task",
  "board",
  "question",
  "ledger",
  "machine",
  "limits",
];
const RETRY_MS = { first: 250, longest: 2000, unauthorized: 10_000 };
// How long the page may go on showing what it had, with no word that this is out of date.
const RECONNECT_MS = 1500;
// EventSource hides heartbeats, so a stalled daemon or a dropped tunnel shows only by asking.
const HEALTH_MS = { indexing: 500, otherwise: 10_000, timeout: 8000 };

export class Stream {
  #listeners: Set<Listener> = new Set();
  #status: Status = "connecting";
  /** For a tab that joins later. */
  #agents: Map<string, Api.Agent> = new Map();
  #health: Api.HealthReport | undefined;
  #source: EventSource | undefined;
  #timer = 0;
  #retry = RETRY_MS.first;

  join(listener: Listener) {
    this.#listeners.add(listener);
    if (this.#status !== "live") return this.#connect();
    listener("snapshot", { agents: [...this.#agents.values()] });
    listener("status", this.#status);
    if (this.#health) listener("health", this.#health);
  }

  /** Start afresh, as the connection may be dead with no sign of it. Until then nothing is live. */
  reconnect() {
    if (this.#status === "live") this.#tell("status", "connecting");
    this.#connect();
    const source = this.#source;
    setTimeout(() => {
      if (source === this.#source && this.#status === "connecting") this.#tell("status", "lost");
    }, RECONNECT_MS);
  }

  leave(listener: Listener) {
    this.#listeners.delete(listener);
  }

  #tell: Listener = (kind, data) => {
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

  #receive: Listener = (kind, data) => {
    if (kind === "snapshot") this.#agents.clear();
    const agents: Api.Agent[] = kind === "snapshot" ? data.agents : kind === "agent" ? [data] : [];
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

  async #lose(source: EventSource) {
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

async function askHealth(): Promise<{ health?: Api.HealthReport; refused?: boolean }> {
  try {
    const response = await fetch("/api/health", { signal: AbortSignal.timeout(HEALTH_MS.timeout) });
    return response.ok ? { health: await response.json() } : { refused: response.status === 401 };
  } catch {
    return {};
  }
}
