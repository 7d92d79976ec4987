// What every page shares: the agents, the open questions, the projects and the adapters.
// It mirrors the daemon and decides nothing: state, group and rank all come with each Agent.

import { Resource, call } from "./api.js";
import { Stream } from "./stream.js";

/** @import {Listener, Status} from "./stream.js" */

/**
 * The daemon's events, and the store's own. `resumed` follows a gap: fetch again what you show.
 * @typedef {Api.Events & Record<"agents" | "questions" | "projects" | "adapters" | "indexing" | "status" | "subject" | "resumed", undefined>} Events
 */

class Store {
  /** @type {Status} */
  status = "connecting";
  /** Whether a snapshot has come. */
  ready = false;
  /** Null once all is searchable. @type {Api.Indexing | null} */
  indexing = null;
  /** What the tab's title names. */
  subject = "";
  /** The chat that this tab started last, whose address can open before its agent is announced. */
  started = "";
  projects = new Resource(
    async () =>
      (await call("GET /api/projects")).projects
        .filter(({ exists }) => exists)
        .map(({ root }) => root),
    () => this.#tell("projects"),
  );
  adapters = new Resource(
    async () => (await call("GET /api/adapters")).adapters,
    () => ["adapters", "agents"].forEach((kind) => this.#tell(kind)),
  );
  /** @type {Resource<Api.Question[]>} */
  questions = new Resource(
    async () => (await call("GET /api/questions")).questions,
    () => this.#tell("questions"),
  );
  /** Adds what ended in the last hour, which no snapshot has, and drops what ended before. */
  finished = new Resource(
    () => this.#fetchFinished(),
    () => this.#tell("agents"),
  );

  /** The live and the lately finished. @type {Map<string, Api.Agent>} */
  #agents = new Map();
  /** Older sessions that a view has named; null if the daemon has not given one. @type {Map<string, Api.Agent | null>} */
  #past = new Map();
  #events = new EventTarget();

  connect() {
    // No event tells of `agent-hub project add`, which the user runs in another window.
    addEventListener("focus", () => this.status === "live" && this.projects.load());
    const alone = () => new Stream().join(this.#receive);
    if (typeof SharedWorker === "undefined") return alone();
    const worker = new SharedWorker("/static/core/stream-worker.js", {
      type: "module",
    });
    worker.onerror = alone;
    worker.port.onmessage = ({ data: [kind, data] }) => this.#receive(kind, data);
    worker.port.postMessage("join");
    addEventListener("pagehide", () => worker.port.postMessage("leave"));
    addEventListener("pageshow", ({ persisted }) => persisted && worker.port.postMessage("join"));
  }

  /** @template {keyof Events} K @param {K} kind @param {(data: Events[K]) => unknown} listener @param {AbortSignal} signal */
  on(kind, listener, signal) {
    this.#events.addEventListener(
      kind,
      (event) => listener(/** @type {CustomEvent} */ (event).detail),
      { signal },
    );
  }

  /** @param {string} kind @param {unknown} [detail] */
  #tell(kind, detail) {
    this.#events.dispatchEvent(new CustomEvent(kind, { detail }));
  }

  /** @type {Listener} */
  #receive = (kind, data) => {
    if (kind === "status") this.status = data;
    else if (kind === "health") this.#takeHealth(data);
    else if (kind === "snapshot") this.#takeSnapshot(data.agents);
    else if (kind === "agent") this.#takeAgent(data);
    else if (kind === "question") this.takeQuestion(data);
    this.#tell(kind, data);
  };

  /** @param {Api.HealthReport} health */
  #takeHealth({ indexing }) {
    const before = this.indexing;
    this.indexing = indexing.done < indexing.total ? indexing : null;
    if (!before && !this.indexing) return;
    this.#tell("indexing");
    this.projects.load();
  }

  /** @param {Api.Agent[]} agents */
  #takeSnapshot(agents) {
    const [again, finished] = [
      this.ready,
      [...this.#agents.values()].filter(({ group }) => group === "finished"),
    ];
    this.#agents = new Map([...finished, ...agents].map((agent) => [agent.session_id, agent]));
    this.#past.clear();
    this.ready = true;
    this.#tell("agents");
    for (const it of [this.questions, this.finished, this.adapters, this.projects]) it.load();
    if (again) this.#tell("resumed");
  }

  /** @param {Api.Agent} agent */
  #takeAgent(agent) {
    for (const alias of agent.aliases) this.#agents.delete(alias);
    const moved = agent.project && agent.project !== this.#agents.get(agent.session_id)?.project;
    this.#agents.set(agent.session_id, agent);
    if (moved && !this.projects.value?.includes(agent.project ?? "")) this.projects.load();
    this.#tell("agents");
  }

  /** @param {Api.Question} question */
  takeQuestion(question) {
    // An answer under way may be older than this event.
    if (this.questions.busy) this.questions.load();
    const others = (this.questions.value ?? []).filter(({ id }) => id !== question.id);
    this.questions.value =
      question.state === "open"
        ? [...others, question].sort((a, b) => a.asked_at - b.asked_at)
        : others;
    this.#tell("questions");
  }

  async #fetchFinished() {
    const before = [...this.#agents.values()].filter(({ group }) => group === "finished");
    const { sessions } = await call("GET /api/sessions/active");
    for (const agent of before)
      if (this.#agents.get(agent.session_id) === agent) this.#agents.delete(agent.session_id);
    for (const agent of sessions) {
      if (agent.group === "finished" && !this.#agents.has(agent.session_id))
        this.#agents.set(agent.session_id, agent);
    }
  }

  /** The agents in the daemon's order of need. */
  sorted() {
    return [...this.#agents.values()].sort(
      (a, b) => a.rank - b.rank || a.since - b.since || (a.session_id < b.session_id ? -1 : 1),
    );
  }

  /** A session by any of its ids. With `fetch`, an older one is asked for, and `agents` tells when it has come. @param {string} id */
  agent(id, { fetch = false } = {}) {
    const known =
      this.#agents.get(id) ??
      [...this.#agents.values()].find((it) => it.sdk_uuid === id || it.aliases.includes(id));
    if (known || !this.ready) return known;
    if (fetch && !this.#past.has(id)) {
      this.#past.set(id, null);
      call("GET /api/sessions/{id}", { id }).then(
        (agent) => {
          this.#past.set(id, agent);
          this.#tell("agents");
        },
        () => {}, // the view shows the id instead
      );
    }
    const past = this.#past.get(id) ?? undefined;
    return past && (this.#agents.get(past.session_id) ?? past);
  }

  /** Whether a session has yet to write its transcript. @param {string} id */
  isUnwritten(id) {
    const agent = this.agent(id);
    return agent ? agent.group !== "finished" && !agent.has_transcript : id === this.started;
  }

  /** Whether two ids name one session. @param {string} a @param {string} b */
  same(a, b) {
    return (this.agent(a)?.session_id ?? a) === (this.agent(b)?.session_id ?? b);
  }

  /** @param {Api.Agent} agent */
  questionsOf({ session_id, aliases }) {
    return (this.questions.value ?? []).filter(
      (it) => it.session_id === session_id || aliases.includes(it.session_id),
    );
  }

  /** An agent's label, as its adapter gives it. @param {string | null | undefined} name */
  labelOf(name) {
    return this.adapters.value?.find((it) => it.id === name)?.label ?? name ?? "Agent";
  }

  /** A model's id, less the agent's name where it starts with that. @param {{agent: string, model: string | null}} session */
  modelLabel({ agent, model }) {
    return model?.startsWith(`${agent}-`) ? model.slice(agent.length + 1) : model;
  }

  /** @param {string} subject */
  setSubject(subject) {
    if (subject === this.subject) return;
    this.subject = subject;
    this.#tell("subject");
  }
}

export const store = new Store();
