// How a plugin inside an agent talks to the hub. Setup puts this before the agent's own part.
//
// Each session has a status file, so the hub knows how it ended even if it was down at the time.
// Commands come only over a connection that this side opens to the hub's own folder: the plugin
// listens on nothing. No call here waits for the hub or throws.

import * as fs from "node:fs";
import * as net from "node:net";
import * as os from "node:os";
import * as path from "node:path";

/** Setup defines this at the top of the installed file. */
declare const HUB: { folder: string; socket: string };

export interface SessionStatus {
  cwd: string;
  state: "working" | "waiting" | "idle";
  waiting_for?: "permission" | "question" | "dialog";
  /** Why the process let go of the session, though it runs on. */
  released?: string;
  /** The process holds other sessions too. */
  shared?: boolean;
  transcript?: string;
}

/** Something that waits for the user. The adapter's `dialogs` reads its other fields. */
export interface OpenRequest {
  id: string;
  session: string;
  asked_at: number;
}

export interface Answer {
  request: string;
  allow: boolean;
  always: boolean;
  answers: string[][];
  message: string | null;
}

export interface Commands {
  /** The hub has read the process's command line, which a worker thread can't. */
  start?(words: string[]): unknown;
  send(session: string, text: string, steer: boolean): unknown;
  interrupt(session: string): unknown;
  answer?(answer: Answer): unknown;
}

type Command = { id: number } & (
  | { do: "start"; words: string[]; hosted: boolean }
  | { do: "send"; session: string; text: string; steer: boolean }
  | { do: "interrupt"; session: string }
  | ({ do: "answer" } & Answer)
);

/** A command that did nothing, and may work later. */
export class NotNow extends Error {}

const RECONNECT_MS = 1000;

function attempt<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined; // The agent must run on, whatever is wrong with the hub's folder.
  }
}

export class HubLink {
  private commands: Commands;
  private socket?: net.Socket;
  private closed = false;
  private requests: OpenRequest[] = [];
  private written = new Map<string, { text: string; started_at: number }>();
  private process = {
    pid: process.pid,
    host: os.hostname(),
    pid_ns: attempt(() => fs.readlinkSync("/proc/self/ns/pid")),
    start: attempt(
      () => fs.readFileSync("/proc/self/stat", "utf8").split(") ").pop()?.split(" ")[19],
    ),
  };

  constructor(commands: Commands) {
    this.commands = commands;
    attempt(() => this.connect());
  }

  report(session: string, status: SessionStatus): void {
    const [text, before, at] = [JSON.stringify(status), this.written.get(session), Date.now()];
    if (this.closed || text === before?.text) return;
    const [file, started_at] = [this.fileOf(session), before?.started_at ?? at];
    attempt(() => {
      fs.mkdirSync(HUB.folder, { recursive: true, mode: 0o700 });
      const fields = { ...this.process, ...status, session, at, started_at };
      fs.writeFileSync(`${file}.tmp`, JSON.stringify(fields), { mode: 0o600 });
      fs.renameSync(`${file}.tmp`, file);
      this.written.set(session, { text, started_at });
    });
    if (status.released) this.written.delete(session);
  }

  /** Remove a session's file, which tells the hub that the exit is a clean one. */
  withdraw(session: string): void {
    this.written.delete(session);
    attempt(() => fs.unlinkSync(this.fileOf(session)));
  }

  setRequests(requests: OpenRequest[]): void {
    this.requests = requests;
    this.write({ requests });
  }

  close(): void {
    this.closed = true;
    this.socket?.end();
  }

  private fileOf(session: string): string {
    return path.join(HUB.folder, `${process.pid}-${encodeURIComponent(session)}.json`);
  }

  private connect(): void {
    if (this.closed) return;
    const socket = net.connect(HUB.socket).unref().setEncoding("utf8");
    let unread = "";
    socket.on("connect", () => {
      this.socket = socket;
      this.write({ requests: this.requests });
    });
    socket.on("data", (text: string) => {
      const lines = (unread + text).split("\n");
      unread = lines.pop() ?? "";
      for (const line of lines) attempt(() => void this.obey(JSON.parse(line)));
    });
    socket.on("error", () => {}); // `close` follows.
    socket.on("close", () => {
      this.socket = undefined;
      setTimeout(() => attempt(() => this.connect()), RECONNECT_MS).unref();
    });
  }

  private async obey(command: Command): Promise<void> {
    try {
      await this.run(command);
      this.write({ id: command.id });
    } catch (error) {
      const text = error instanceof Error ? error.message : String(error);
      this.write({ id: command.id, error: text, later: error instanceof NotNow });
    }
  }

  private run(command: Command): unknown {
    switch (command.do) {
      case "start":
        // The hub runs this process for a chat, and learns all from the agent's protocol.
        if (!command.hosted) return this.commands.start?.(command.words);
        for (const session of this.written.keys()) this.withdraw(session);
        return this.close();
      case "send":
        return this.commands.send(command.session, command.text, command.steer);
      case "interrupt":
        return this.commands.interrupt(command.session);
      case "answer":
        return this.commands.answer?.(command);
      default:
        throw new Error("it is older than the hub. Run `agent-hub setup`, and restart the agent");
    }
  }

  private write(message: object): void {
    attempt(() => this.socket?.write(`${JSON.stringify(message)}\n`));
  }
}
