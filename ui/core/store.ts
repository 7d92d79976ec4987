// What every page shares: the agents, the open questions, the projects, the adapters and the machines.
// It mirrors the daemon and decides nothing: state, group and rank all come with each Agent.

import { batch, computed, signal } from "@preact/signals";
import { call } from "./api";
import { Resource } from "./resource";
import { type Events, type Listener, type Status, Stream } from "./stream";

/** The daemon's events, and `resumed`, which follows a gap in them: fetch again what you show. */
export type StoreEvents = Events & { resumed: undefined };

const isFinished = ({ group }: Api.Agent) => group === "finished";

class Store {
  readonly status = signal<Status>("connecting");
  /** Whether what the page shows may be out of date. */
  readonly stale = computed(() => ["lost", "unauthorized"].includes(this.status.value));
  /** Whether a snapshot has come. */
  readonly ready = signal(false);
  /** Null once all is searchable. */
  readonly indexing = signal<Api.Indexing | null>(null);
  /** What the user is told once after an upgrade. */
  readonly archiveNotice = signal<string | null>(null);
  /** What the tab's title names. */
  readonly subject = signal("");
  /** The chat that this tab started last, whose address can open before its agent is announced. */
  readonly started = signal("");
  readonly projects = new Resource(async () =>
    (await call("GET /api/projects")).projects
      .filter(({ exists }) => exists)
      .map(({ root }) => root),
  );
  readonly adapters = new Resource(async () => (await call("GET /api/adapters")).adapters);
  readonly machines = new Resource(() => call("GET /api/machines"));
  readonly questions = new Resource(async () => (await call("GET /api/questions")).questions);
  /** Adds what ended in the last hour, which no snapshot has, and drops what ended before. */
  readonly finished = new Resource(() => this.#fetchFinished());

  /** The live and the lately finished. */
  #agents = signal<ReadonlyMap<string, Api.Agent>>(new Map());
  /** Older sessions that a component has named. */
  #past = signal<ReadonlyMap<string, Api.Agent>>(new Map());
  #askedFor = new Set<string>();
  #events = new EventTarget();

  /** The agents in the daemon's order of need. */
  readonly agents = computed<readonly Api.Agent[]>(() =>
    [...this.#agents.value.values()].sort(
      (a, b) => a.rank - b.rank || a.since - b.since || (a.session_id < b.session_id ? -1 : 1),
    ),
  );
  /** The agents that need you. Every count on the page is the length of this list. */
  readonly inNeed = computed(() => this.agents.value.filter(({ group }) => group === "needs_you"));

  /** Open the stream anew, which fetches again all that the page shows. */
  reconnect = () => {};

  connect() {
    // No event tells of `agent-hub project add`, which the user runs in another window.
    addEventListener("focus", () => this.status.value === "live" && this.projects.load());
    const alone = () => {
      const stream = new Stream();
      this.reconnect = () => stream.reconnect();
      stream.join(this.#receive);
    };
    if (typeof SharedWorker === "undefined") return alone();
    const worker = new SharedWorker("/static/stream-worker.js");
    worker.onerror = alone;
    this.reconnect = () => worker.port.postMessage("reconnect");
    worker.port.onmessage = ({ data: [kind, data] }) => this.#receive(kind, data);
    worker.port.postMessage("join");
    addEventListener("pagehide", () => worker.port.postMessage("leave"));
    addEventListener("pageshow", ({ persisted }) => persisted && worker.port.postMessage("join"));
  }

  /** Listen until `signal` is aborted. A component uses `useEvent`. */
  on<K extends keyof StoreEvents>(
    kind: K,
    listener: (data: StoreEvents[K]) => unknown,
    signal: AbortSignal,
  ) {
    this.#events.addEventListener(kind, (it) => listener((it as CustomEvent).detail), { signal });
  }

  #tell(kind: string, detail?: unknown) {
    this.#events.dispatchEvent(new CustomEvent(kind, { detail }));
  }

  #receive: Listener = (kind, data) =>
    batch(() => {
      if (kind === "status") this.status.value = data;
      else if (kind === "health") this.#takeHealth(data);
      else if (kind === "snapshot") this.#takeSnapshot(data.agents);
      else if (kind === "agent") this.#takeAgent(data);
      else if (kind === "question") this.takeQuestion(data);
      else if (kind === "machine") this.#takeMachine(data);
      this.#tell(kind, data);
    });

  #takeHealth({ indexing, archive }: Api.HealthReport) {
    this.archiveNotice.value = archive.notice;
    const busy = indexing.done < indexing.total;
    if (busy || this.indexing.value) this.projects.load();
    this.indexing.value = busy ? indexing : null;
  }

  #takeSnapshot(agents: Api.Agent[]) {
    const again = this.ready.value;
    const all = [...this.agents.value.filter(isFinished), ...agents];
    this.#agents.value = new Map(all.map((agent) => [agent.session_id, agent]));
    this.#past.value = new Map();
    this.#askedFor.clear();
    this.ready.value = true;
    for (const it of [this.questions, this.finished, this.adapters, this.projects]) it.load();
    this.machines.load();
    if (again) this.#tell("resumed");
  }

  #takeAgent(agent: Api.Agent) {
    const agents = new Map(this.#agents.value);
    for (const alias of agent.aliases) agents.delete(alias);
    const moved = agent.project && agent.project !== agents.get(agent.session_id)?.project;
    this.#agents.value = agents.set(agent.session_id, agent);
    if (moved && !this.projects.value?.includes(agent.project ?? "")) this.projects.load();
  }

  #takeMachine({ name, reachable }: Api.Machine) {
    const before = this.machines.value?.machines.find((it) => it.name === name);
    this.machines.load();
    this.projects.load();
    // Its events had a gap.
    if (reachable && !before?.reachable) this.#tell("resumed");
  }

  takeQuestion(question: Api.Question) {
    // An answer under way may be older than this event.
    if (this.questions.busy) this.questions.load();
    const others = (this.questions.value ?? []).filter(({ id }) => id !== question.id);
    this.questions.value =
      question.state === "open"
        ? [...others, question].sort((a, b) => a.asked_at - b.asked_at)
        : others;
  }

  async #fetchFinished() {
    const before = new Set(this.agents.value.filter(isFinished));
    const { sessions } = await call("GET /api/sessions/active");
    // What an event has told meanwhile is newer than this answer.
    const all = [
      ...sessions.filter(isFinished),
      ...this.agents.value.filter((agent) => !before.has(agent)),
    ];
    this.#agents.value = new Map(all.map((agent) => [agent.session_id, agent]));
  }

  /** A session by any of its ids. With `fetch`, an older one is asked for and given once it has come. */
  agent(id: string, { fetch = false } = {}): Api.Agent | undefined {
    const agents = this.#agents.value;
    const known =
      agents.get(id) ??
      this.agents.value.find((it) => it.sdk_uuid === id || it.aliases.includes(id));
    if (known || !this.ready.value) return known;
    if (fetch && !this.#askedFor.has(id)) {
      this.#askedFor.add(id);
      call("GET /api/sessions/{id}", { id }).then(
        (agent) => (this.#past.value = new Map(this.#past.value).set(id, agent)),
        () => {}, // the page shows the id instead
      );
    }
    const past = this.#past.value.get(id);
    return past && (agents.get(past.session_id) ?? past);
  }

  /** Whether a session has yet to write its transcript. */
  isUnwritten(id: string) {
    const agent = this.agent(id);
    return agent ? !isFinished(agent) && !agent.has_transcript : id === this.started.value;
  }

  /** Whether two ids name one session. */
  same(a: string, b: string) {
    return (this.agent(a)?.session_id ?? a) === (this.agent(b)?.session_id ?? b);
  }

  questionsOf({ session_id, aliases }: Api.Agent) {
    return (this.questions.value ?? []).filter(
      (it) => it.session_id === session_id || aliases.includes(it.session_id),
    );
  }

  /** The one request of an agent that the page shows: its oldest. */
  questionOf(agent: Api.Agent): Api.Question | undefined {
    return isFinished(agent) ? undefined : this.questionsOf(agent)[0];
  }

  /** An agent's label, as its adapter gives it. */
  labelOf(name: string | null | undefined) {
    return this.adapters.value?.find((it) => it.id === name)?.label ?? name ?? "Agent";
  }

  /** A model's id, less the agent's name where it starts with that. */
  modelLabel({ agent, model }: { agent: string; model: string | null }) {
    return model?.startsWith(`${agent}-`) ? model.slice(agent.length + 1) : model;
  }
}

export const store = new Store();
