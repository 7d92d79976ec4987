// The buttons for what an agent's `can` lists, and the reasons why the other actions don't work.

import { signal, useSignal } from "@preact/signals";
import { call } from "../core/api";
import { count } from "../core/format";
import { useMounted } from "../core/hooks";
import { links } from "../core/router";
import { attempt } from "../core/toast";
import { atDesk, mayReply } from "../devices/viewer";
import { classes } from "../parts/classes";
import { Facts } from "../parts/feedback";
import { Icon, type IconName } from "../parts/icons";
import { jump } from "../presence/agent";
import "./actions.css";

type Request = "interrupt" | "stop" | "resume";

const BUTTONS: Record<Request | "jump", { label: string; icon: IconName; does: string }> = {
  interrupt: { label: "Interrupt", icon: "pause", does: "End the turn under way" },
  jump: { label: "Jump to terminal", icon: "terminal", does: "Show its pane in your tmux" },
  resume: { label: "Resume", icon: "play", does: "Open it in a new tmux window" },
  stop: { label: "End session", icon: "stop", does: "Stop the agent. You can resume it later" },
};
// The second click of a double click must not confirm what the first one asked.
const CONFIRM_AFTER_MS = 400;

/** The session whose reply box takes the focus once it shows. */
export const wantsReply = signal<string>();

interface Props {
  agent: Api.Agent;
  /** Only icons, for a row or a card. */
  small?: boolean;
  /** Add a link to the reply box, where none is in sight. */
  reply?: boolean;
}

export function AgentActions({ agent, small = false, reply = false }: Props) {
  const { session_id: id, can } = agent;
  const busy = useSignal<Request | undefined>(undefined);
  const askedAt = useSignal(0);
  // The question was about the agent as it was then.
  useMounted(() => (askedAt.value = 0), [id, agent.pid, agent.lifecycle]);

  async function request(action: Request) {
    if (busy.value) return;
    [busy.value, askedAt.value] = [action, 0];
    await attempt(call(`POST /api/sessions/{id}/${action}`, { id }));
    busy.value = undefined;
  }

  function press(action: keyof typeof BUTTONS) {
    if (action === "jump") jump(agent);
    else if (action !== "stop") request(action);
    else if (!askedAt.value) askedAt.value = Date.now();
    else if (Date.now() - askedAt.value > CONFIRM_AFTER_MS) request(action);
  }

  const offered = (Object.keys(BUTTONS) as (keyof typeof BUTTONS)[]).filter(
    (it) => atDesk() && can.includes(it),
  );
  const replies = reply && mayReply() && (can.includes("send") || agent.takes_peer_messages);
  if (!offered.length && !replies) return null;
  return (
    <span class={classes("agent-actions", small && "small")}>
      {replies && (
        <a
          class={small ? "icon-button" : "button"}
          href={agent.group === "finished" ? links.chat(id) : links.agent(id)}
          aria-label="Write to it"
          title="Write to it"
          draggable={false}
          onClick={() => (wantsReply.value = id)}
        >
          <Icon name="send" />
          {!small && "Write to it"}
        </a>
      )}
      {offered.map((action) => {
        const asking = action === "stop" && askedAt.value > 0;
        const { icon, does, ...button } = BUTTONS[action];
        const label = asking ? "End it?" : button.label;
        return (
          <button
            key={action}
            class={classes(small && !asking ? "icon-button" : "button", asking && "asking")}
            aria-label={label}
            aria-disabled={busy.value ? true : undefined}
            aria-busy={busy.value === action}
            title={`${button.label}: ${does}`}
            data-decides={action !== "jump" || undefined}
            onClick={() => press(action)}
            onBlur={() => (askedAt.value = 0)}
          >
            <Icon name={icon} />
            {(!small || asking) && label}
          </button>
        );
      })}
    </span>
  );
}

/** How many prompts wait for the agent's terminal, or never reached it. */
export function PromptTags({ agent }: { agent: Api.Agent }) {
  const { queued_prompts: queued, unsent_prompts: unsent } = agent;
  if (!queued && !unsent) return null;
  return (
    <a
      class={unsent ? "tag warn" : "tag"}
      href={links.agent(agent.session_id)}
      title={`${count(unsent || queued, "prompt")} that the agent does not have`}
    >
      {unsent ? `${unsent} not sent` : `${queued} queued`}
    </a>
  );
}

/** Why the actions that one would expect in this state are not offered. */
export function Obstacles({ agent }: { agent: Api.Agent }) {
  if (!mayReply()) return null;
  const { cannot, lifecycle } = agent;
  const live = agent.group !== "finished";
  const inTurn = lifecycle === "working" || lifecycle === "waiting";
  const rows: [string, string | false][] = [
    ["Can't send", live && cannot.send],
    ["Can't interrupt", atDesk() && inTurn && cannot.interrupt !== cannot.send && cannot.interrupt],
    ["Can't stop", atDesk() && live && cannot.stop !== cannot.send && cannot.stop],
    ["Can't resume", atDesk() && !live && cannot.resume],
  ];
  return rows.some(([, why]) => why) ? <Facts rows={rows} /> : null;
}
