// pi's part: it reports the session's state, and takes prompts and interrupts from the hub.

import { HubLink, NotNow, type SessionStatus } from "../../hooks/plugin_link";

// What is used of pi's `ExtensionContext` and `ExtensionAPI`, as of 1.10.0.
interface Context {
  cwd: string;
  sessionManager: { getSessionId(): string; getSessionFile(): string | undefined };
  isIdle(): boolean;
  abort(): void;
}
interface Pi {
  on(name: string, handler: (event: { reason?: string }, context: Context) => void): unknown;
  sendUserMessage(text: string, options?: { deliverAs: "steer" }): void;
}

/** pi calls this again for each session, after it has shut the one before down. */
export default function (pi: Pi): void {
  let link: HubLink | undefined;
  let context: Context;
  let [session, busy, dialogs] = ["", false, 0];

  function report(released?: string): void {
    const status: SessionStatus = {
      cwd: context.cwd,
      state: dialogs ? "waiting" : busy ? "working" : "idle",
      transcript: context.sessionManager.getSessionFile(),
      released,
    };
    // Between turns, a dialog is one that the user has opened with a command.
    if (dialogs) status.waiting_for = busy ? "question" : "dialog";
    link?.report(session, status);
  }

  function requireCurrent(wanted: string): void {
    if (wanted !== session) throw new Error("pi has gone on to another session");
  }

  const commands = {
    send(wanted: string, text: string, steer: boolean) {
      requireCurrent(wanted);
      if (dialogs) throw new NotNow("A dialog is open in its terminal. Close that first.");
      if (!steer && !context.isIdle()) throw new NotNow("pi is busy.");
      pi.sendUserMessage(text, steer ? { deliverAs: "steer" } : undefined);
    },
    interrupt(wanted: string) {
      requireCurrent(wanted);
      context.abort();
    },
  };

  function on(name: string, change: () => void): void {
    pi.on(name, (_, current) => {
      context = current;
      change();
      report();
    });
  }

  on("session_start", () => {
    session = context.sessionManager.getSessionId();
    link ??= new HubLink(commands);
  });
  on("agent_start", () => (busy = true));
  on("agent_settled", () => (busy = false));
  on("ui_prompt_start", () => dialogs++);
  on("ui_prompt_end", () => (dialogs = Math.max(dialogs - 1, 0)));
  pi.on("session_shutdown", ({ reason }, current) => {
    context = current;
    if (reason === "quit" || reason === "reload") link?.withdraw(session);
    else report("Its process went on to another session");
    link?.close();
    link = undefined;
  });
}
