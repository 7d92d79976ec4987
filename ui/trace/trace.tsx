// What an agent did, in plain steps and on a timeline. Each part leads to its message.

import { useRef } from "preact/hooks";
import { call } from "../core/api";
import { useEvent, useInterval, useMounted, useResource } from "../core/hooks";
import { go, here, param } from "../core/router";
import { store } from "../core/store";
import { Empty, Loading, Problem } from "../parts/feedback";
import { Calls, Files, Figures, Tools } from "./figures";
import { Steps } from "./steps";
import { Timeline } from "./timeline";
import "../parts/pane.css";
import "./trace.css";

const AFTER_CHANGE_MS = 500;
// A call that is under way grows longer without any event.
const UNDER_WAY_MS = 5000;

export function Trace({ sessionId }: { sessionId: string }) {
  const raw = Boolean(param("raw"));
  const { value: found, error } = useTrace(sessionId, raw);
  return (
    <div class="pane stack">
      <div class="line">
        <h2 class="grow">{raw ? "Raw events" : "Summary"}</h2>
        <label class="line caption">
          <input
            type="checkbox"
            role="switch"
            checked={raw}
            onChange={() => go(here({ raw: raw ? null : 1 }), { replace: true })}
          />
          Developer: raw events
        </label>
      </div>
      <Problem error={error} />
      {!found && !error && <Loading />}
      {found && ("events" in found ? <RawEvents {...found} /> : <Account trace={found} />)}
    </div>
  );
}

function useTrace(id: string, raw: boolean) {
  const trace = useResource(
    () => call("GET /api/cognition/trace/{id}", { id, raw: raw || undefined }),
    [id, raw],
  );
  const timer = useRef(0);
  function grown({ session_id }: { session_id: string }) {
    if (!store.same(session_id, trace.value?.session_id ?? id)) return;
    timer.current ||= setTimeout(() => {
      timer.current = 0;
      trace.load();
    }, AFTER_CHANGE_MS);
  }
  useEvent("trace", grown);
  useEvent("transcript", grown);
  useEvent("agent", grown);
  useMounted(
    (signal) =>
      signal.addEventListener("abort", () => {
        clearTimeout(timer.current);
        timer.current = 0;
      }),
    [trace],
  );
  useInterval(UNDER_WAY_MS, () => {
    const calls = trace.value && "calls" in trace.value ? trace.value.calls : [];
    if (calls.some(({ status }) => status === "running" || status === "waiting")) trace.load();
  });
  return trace;
}

function Account({ trace }: { trace: Api.Trace }) {
  return (
    <>
      {trace.notes.map((note) => (
        <p class="notice warn" key={note}>
          {note}
        </p>
      ))}
      {trace.steps.length ? (
        <>
          <Figures {...trace} />
          <Timeline {...trace} />
          <div class="trace-columns">
            <Steps {...trace} />
            <div class="stack">
              <Tools {...trace} />
              <Files {...trace} />
              <Calls {...trace} />
            </div>
          </div>
        </>
      ) : (
        <Empty icon="pulse" title="Nothing has happened yet">
          <p>Steps appear as the agent works.</p>
        </Empty>
      )}
    </>
  );
}

function RawEvents({ events, total }: Api.RawTrace) {
  if (!events.length) {
    return (
      <p class="muted">
        This session has no trace events: its steps come from the transcript alone. Hooks add
        events; see <code>agent-hub hooks install</code>.
      </p>
    );
  }
  return (
    <>
      {total > events.length && (
        <p class="muted">
          The newest {events.length} of {total} events.
        </p>
      )}
      <ol class="raw">
        {events.map((event) => (
          <li>
            <pre class="code">{JSON.stringify(event)}</pre>
          </li>
        ))}
      </ol>
    </>
  );
}
