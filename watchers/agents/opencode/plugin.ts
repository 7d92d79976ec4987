// OpenCode's part: it reports sessions and their open requests, and takes the hub's commands.
//
// OpenCode does not tell a plugin which session its terminal shows. So a process holds the session
// that was last prompted in it or named on its command line, and any other that is still at work.

import { HubLink, NotNow, type Answer, type OpenRequest } from "../../hooks/plugin_link";

// What is used of OpenCode's types, as of 1.19.5.
interface Info {
  id: string;
  parentID?: string;
  directory: string;
  agent?: string;
  model?: { id: string; providerID: string; variant?: string };
}
interface Event {
  type: string;
  properties: { id: string; sessionID?: string; requestID: string; status?: { type: string } };
}
interface Reply<T> {
  data?: T;
  error?: unknown;
}
/** The typed client of a plugin lacks the routes for requests, so its HTTP client is used. */
interface Http {
  get<T>(options: { url: string }): Promise<Reply<T>>;
  post(options: { url: string; body?: object }): Promise<Reply<unknown>>;
}

interface Held {
  http: Http;
  cwd: string;
  busy: boolean;
}
type Request = OpenRequest & { kind: "permission" | "question"; subagent?: string };

// A server makes the plugin once for each folder, and again when its settings change.
const held = new Map<string, Held>();
const requests = new Map<string, Request>();
const roots = new Map<string, Info>();
let link: HubLink | undefined;
let newest: Http;
let current: string | undefined;
let serves = false;
let queue = Promise.resolve();

/** Do things in order, without making OpenCode wait for them or see them fail. */
function enqueue(step: () => unknown): void {
  queue = queue.then(step).then(
    () => {},
    () => {},
  );
}

async function checked<T>(call: Promise<Reply<T>>): Promise<T> {
  const { data, error } = await call;
  if (error) throw new Error(`OpenCode refused: ${JSON.stringify(error)}`);
  return data as T;
}

const urlOf = (session: string) => `/session/${encodeURIComponent(session)}`;

/** Find the session that a subagent works for. Any other session is its own root. */
async function rootOf(http: Http, session: string): Promise<Info> {
  let root = roots.get(session);
  if (!root) {
    const info = await checked(http.get<Info>({ url: urlOf(session) }));
    root = info.parentID ? await rootOf(http, info.parentID) : info;
    roots.set(session, root);
  }
  return root;
}

function publish(): void {
  for (const [id, { cwd, busy }] of held) {
    if (id === current || busy) continue;
    link?.report(id, { cwd, state: "idle", released: "Its process went on to another session" });
    held.delete(id);
  }
  for (const [id, { cwd, busy }] of held) {
    const waiting_for = [...requests.values()].find(({ session }) => session === id)?.kind;
    const state = waiting_for ? "waiting" : busy ? "working" : "idle";
    link?.report(id, { cwd, state, waiting_for, shared: serves || held.size > 1 });
  }
}

function dropRequests(isOver: (request: Request) => boolean): void {
  const over = [...requests.values()].filter(isOver);
  for (const { id } of over) requests.delete(id);
  if (over.length) link?.setRequests([...requests.values()]);
}

async function take(http: Http, { type, properties }: Event): Promise<void> {
  const id = properties.sessionID ?? "";
  if (type === "session.deleted") {
    if (id === current) current = undefined;
  } else if (type === "session.status") {
    const [root, busy] = [await rootOf(http, id), properties.status?.type !== "idle"];
    if (!busy) dropRequests(({ session, subagent }) => (subagent ?? session) === id);
    if (root.id === id && (busy || held.has(id))) {
      if (busy && !held.get(id)?.busy) current = id;
      held.set(id, { http, cwd: root.directory, busy });
    }
  } else if (type.endsWith(".asked")) {
    const session = (await rootOf(http, id)).id;
    const kind = type === "question.asked" ? "question" : "permission";
    const subagent = session === id ? undefined : id;
    requests.set(properties.id, { ...properties, kind, session, subagent, asked_at: Date.now() });
    link?.setRequests([...requests.values()]);
  } else {
    dropRequests((request) => request.id === properties.requestID);
  }
  publish();
}

function heldSession(id: string): Held {
  const found = held.get(id);
  if (!found) throw new Error("OpenCode has gone on to another session");
  return found;
}

const commands = {
  start(commandLine: string[]) {
    const words = commandLine.flatMap((word) => (word.startsWith("--") ? word.split("=") : word));
    serves = ["serve", "web", "acp"].includes(words[1] ?? "");
    const named = words.find((_, at) => ["-s", "--session"].includes(words[at - 1] ?? ""));
    enqueue(async () => {
      if (!named || words.includes("--fork") || roots.size) return;
      const { id, directory } = await rootOf(newest, named);
      held.set((current = id), { http: newest, cwd: directory, busy: false });
      publish();
    });
  },

  async send(id: string, text: string, steer: boolean) {
    const { http } = heldSession(id);
    // Without these, OpenCode would use its default agent, and so leave plan mode.
    const { agent, model } = await checked(http.get<Info>({ url: urlOf(id) }));
    if (heldSession(id).busy && !steer) throw new NotNow("OpenCode is busy.");
    const body = {
      agent,
      model: model && { providerID: model.providerID, modelID: model.id },
      variant: model?.variant,
      parts: [{ type: "text", text }],
    };
    await checked(http.post({ url: `${urlOf(id)}/prompt_async`, body }));
  },

  interrupt: (id: string) => checked(heldSession(id).http.post({ url: `${urlOf(id)}/abort` })),

  async answer({ request: id, allow, always, answers, message }: Answer) {
    const request = requests.get(id);
    if (!request) throw new Error("the request was answered in the terminal");
    const { http } = heldSession(request.session);
    const url = `/${request.kind}/${encodeURIComponent(id)}`;
    if (request.kind === "permission") {
      const reply = allow ? (always ? "always" : "once") : "reject";
      await checked(
        http.post({ url: `${url}/reply`, body: { reply, message: message ?? undefined } }),
      );
    } else if (allow || message) {
      // A refusal of a question has no room for a note, so the note goes as the answer.
      const given = allow ? answers : answers.map(() => [`I won't answer this: ${message}`]);
      await checked(http.post({ url: `${url}/reply`, body: { answers: given } }));
    } else {
      await checked(http.post({ url: `${url}/reject` }));
    }
  },
};

const EVENTS = /^(session\.(status|deleted)|(permission|question)\.(asked|replied|rejected))$/;

export const AgentHub = async (input: { client: { _client: Http }; directory: string }) => {
  const http = (newest = input.client._client);
  const own = () => [...held].filter(([, each]) => each.http === http);
  link ??= new HubLink(commands);
  for (const each of held.values()) if (each.cwd === input.directory) each.http = http;
  publish();
  return {
    async event({ event }: { event: Event }) {
      if (EVENTS.test(event.type)) enqueue(() => take(http, event));
    },
    async dispose() {
      await Promise.race([queue, new Promise((done) => setTimeout(done, 200).unref())]);
      for (const [id, each] of own()) {
        each.busy = false;
        dropRequests(({ session }) => session === id);
        link?.withdraw(id);
      }
    },
  };
};
