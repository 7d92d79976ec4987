// An agent's live detail, over whichever page is open: `?session=<id>`.

import { useLayoutEffect, useMemo } from "preact/hooks";
import { AgentActions, Obstacles } from "../control/actions";
import { Composer } from "../control/composer";
import { useRun } from "../control/run";
import { call } from "../core/api";
import { basename, count, plain } from "../core/format";
import { useResource } from "../core/hooks";
import { findAll, useKeys } from "../core/keys";
import { go, here, leave, links, param } from "../core/router";
import { store } from "../core/store";
import { copy } from "../core/toast";
import { ChangesButton } from "../git/lines";
import { Questions, inRequest } from "../inbox/question";
import { Unsent } from "../inbox/unsent";
import { MachineTag, OutOfDate } from "../machines/marks";
import { classes } from "../parts/classes";
import { Command, Facts, IconButton, Loading, Problem } from "../parts/feedback";
import { Icon } from "../parts/icons";
import { Modal } from "../parts/modal";
import { costFact } from "../usage/cost";
import { Dismiss, Gauge, Glyph, Since, StateWord, markSeen, nameOf, tokens } from "./agent";
import { Strip, StripLegend, useTimeline } from "./strip";

const WAITING_FOR: Record<Api.WaitingFor, string> = {
  permission: "your permission",
  question: "your answer",
  dialog: "you to close a dialog",
};

const close = () => leave(here({ session: null, request: null }));

export function Detail({ sessionId }: { sessionId: string }) {
  const known = store.agent(sessionId);
  const missing = store.ready.value && !known;
  const past = useResource(
    async () => (missing ? call("GET /api/sessions/{id}", { id: sessionId }) : undefined),
    [sessionId, missing],
  );
  const agent = known ?? (past.value && (store.agent(past.value.session_id) ?? past.value));
  useLayoutEffect(() => agent && markSeen(agent));

  // Looking at an unread agent changes its rank, so the walk keeps the order that it began with.
  const order = useMemo(() => {
    const rows = findAll(document, ".home .row").map((row) => row.dataset.id ?? "");
    return rows.length ? rows : store.agents.value.map(({ session_id }) => session_id);
  }, []);
  const walk = (by: number) => () => {
    const next = order[order.indexOf(agent?.session_id ?? "") + by];
    if (next) go(links.agent(next), { replace: true });
  };
  // In a request these keys belong to the request, and the arrows always scroll.
  const outside = (run: () => unknown) => () => !inRequest() && run();
  const openChat = () => agent?.has_transcript && go(links.chat(agent.session_id));
  useKeys(
    "Detail",
    [
      { keys: ["j"], does: "Next agent", run: outside(walk(1)) },
      { keys: ["k"], does: "Previous agent", run: outside(walk(-1)) },
      { keys: ["Space"], does: "Close", run: outside(close) },
      { keys: ["Enter"], does: "Open its chat", run: outside(openChat) },
    ],
    { dialog: "drawer" },
  );

  return (
    <Modal kind="drawer" label={agent ? nameOf(agent) : "Agent"} dismiss={close}>
      <header class="sheet-head">
        {agent && <Glyph agent={agent} silent />}
        <div class="grow">
          <h2>{agent ? nameOf(agent) : sessionId}</h2>
          {agent && store.questionOf(agent) && <Place agent={agent} />}
        </div>
        {agent && <MachineTag agent={agent} />}
        <IconButton icon="close" label="Close" onClick={close} />
      </header>
      <div class="sheet-body" tabIndex={0} autofocus>
        {agent ? <Body agent={agent} /> : past.error ? <Problem error={past.error} /> : <Loading />}
      </div>
      {agent && <Actions agent={agent} />}
    </Modal>
  );
}

/** Where a request would take effect. On a phone, the facts that say so are a screen further down. */
function Place({ agent }: { agent: Api.Agent }) {
  const { project, cwd, branch } = agent;
  const parts = [store.labelOf(agent.agent), basename(project ?? cwd), branch];
  return <p class="caption clip">{parts.filter(Boolean).join(" · ")}</p>;
}

function Actions({ agent }: { agent: Api.Agent }) {
  const id = agent.session_id;
  return (
    <footer class="sheet-foot">
      {agent.has_transcript && agent.reachable && (
        <>
          <a class={classes("button", !store.questionOf(agent) && "primary")} href={links.chat(id)}>
            Open chat
          </a>
          <a class="button" href={links.trace(id)}>
            Trace
          </a>
        </>
      )}
      {agent.reachable && <ChangesButton agent={agent} />}
      <AgentActions agent={agent} />
      <Dismiss agent={agent} />
      <button class="button quiet" onClick={() => copy(id, "the id")}>
        <Icon name="copy" />
        Copy id
      </button>
    </footer>
  );
}

function Body({ agent }: { agent: Api.Agent }) {
  const timeline = useTimeline();
  const live = agent.group !== "finished";
  const state = (
    <>
      <StateWord agent={agent} />
      {agent.waiting_for && ` for ${WAITING_FOR[agent.waiting_for]}`}
      {agent.since > 0 && (
        <span class="muted">
          {" · "}
          <Since at={agent.since} />
        </span>
      )}
    </>
  );
  return (
    <>
      {/* The request comes first, so that nothing which changes above it can move it. */}
      <Questions agent={agent} linked={param("request")} />
      <OutOfDate agent={agent} />
      <Unsent sessionId={agent.session_id} />
      <section>
        <Facts
          rows={[
            ["State", state],
            ["Why", agent.reason],
            ["Activity", live && !store.questionOf(agent) && agent.activity],
          ]}
        />
      </section>
      {(live
        ? agent.can.includes("send") || agent.takes_peer_messages
        : agent.unsent_prompts > 0) && <Reply key={agent.session_id} agent={agent} />}
      {agent.reachable && <Obstacles agent={agent} />}
      {live && agent.collisions.map((it) => <Collision key={it.path} {...it} />)}
      {timeline?.sessions[agent.session_id] && (
        <section>
          <Strip agent={agent} timeline={timeline} />
          <StripLegend />
        </section>
      )}
      <AgentFacts agent={agent} />
      {agent.resume_command && (
        <section>
          <h3 class="caption">Resume</h3>
          <Command text={agent.resume_command} />
        </section>
      )}
      {agent.last_reply && (
        <section class={classes(agent.lifecycle === "idle" && "awaits-reply")}>
          <h3 class="caption">Last reply</h3>
          <p class="verbatim">{plain(agent.last_reply)}</p>
        </section>
      )}
    </>
  );
}

function Reply({ agent }: { agent: Api.Agent }) {
  return <Composer run={useRun(agent.session_id)} agent={agent} />;
}

function AgentFacts({ agent }: { agent: Api.Agent }) {
  const context = (
    <span class="line wrap">
      <Gauge session={agent} />
      <span class="muted">{tokens(agent)}</span>
    </span>
  );
  const task = agent.task && (
    <a class="link" href={links.task(agent.task, agent.project)}>
      {agent.task}
    </a>
  );
  const running = [
    agent.subagents && count(agent.subagents, "subagent"),
    agent.background_tasks && count(agent.background_tasks, "background task"),
  ];
  const pane = agent.terminal ? ` in tmux pane ${agent.terminal.pane}` : "";
  return (
    <Facts
      rows={[
        ["Agent", store.labelOf(agent.agent)],
        ["Model", agent.model],
        ["Context", context],
        ["Cost", costFact(agent)],
        ["Task", task],
        ["Gate", agent.gate],
        ["Role", agent.role],
        ["Chain", agent.chain.join(" → ")],
        ["Skills", agent.skills.join(", ")],
        ["Running", running.filter(Boolean).join(", ")],
        ["Folder", agent.cwd],
        ["Branch", agent.branch],
        ["Process", agent.group !== "finished" && agent.pid && `${agent.pid}${pane}`],
        ["Id", <code>{agent.session_id}</code>],
      ]}
    />
  );
}

function Collision({ path, session_ids }: Api.Collision) {
  const others = session_ids.map((id, index) => {
    const other = store.agent(id);
    return [
      index > 0 && ", ",
      <a class="link" href={links.agent(id)} data-replace>
        {other ? nameOf(other) : id}
      </a>,
    ];
  });
  return (
    <p class="notice warn">
      <Icon name="warning" />
      <span>
        <code>{path}</code> also has uncommitted edits by {others}
      </span>
    </p>
  );
}
