// Tool calls, folded to a line each. What is inside one is built only while it is open.

import { Fragment } from "preact";
import { count, elapsed } from "../core/format";
import { ToolInput } from "../parts/arguments";
import { classes } from "../parts/classes";
import { Icon } from "../parts/icons";
import { Markdown, Rendered } from "../parts/rendered";
import { Fold, Picture } from "./fold";
import { Reader } from "./reader";
import { type Reading, useReading } from "./reading";
import "./tools.css";
import { WholeBlock } from "./whole-block";

export interface MadeCall {
  call: Api.ToolCall;
  message: Api.Message;
}

// A longer run folds into one line, below which only the calls that matter now stay.
const SHORT_RUN = 4;

/** A tool of an MCP server is named `mcp__server__tool`. */
const labelOf = ({ name }: Api.ToolCall) => name.replace(/^mcp__(.+?)__/, "$1: ");

function isTarget({ call, message }: MadeCall, { target, results }: Reading) {
  return Boolean(target) && [message.uuid, results.get(call.id)?.message.uuid].includes(target);
}

export function ToolRun({ run }: { run: MadeCall[] }) {
  const reading = useReading();
  const { open, results, busy } = reading;
  const id = `run ${run[0].call.id}`;
  const isLong = run.length > SHORT_RUN;
  const matters = (made: MadeCall) =>
    (open.get(made.call.id) ?? isTarget(made, reading)) || (busy && !results.has(made.call.id));
  return (
    <div class="tools">
      {isLong && <Fold id={id} head={<RunSummary run={run} />} />}
      {(isLong && !open.get(id) ? run.filter(matters) : run).map((made) => (
        <Tool key={made.call.id} {...made} />
      ))}
    </div>
  );
}

function RunSummary({ run }: { run: MadeCall[] }) {
  const { results } = useReading();
  const names = Map.groupBy(run, ({ call }) => labelOf(call));
  const failed = run.filter(({ call }) => results.get(call.id)?.outcome === "failed").length;
  return (
    <>
      <b>{count(run.length, "tool call")}</b>
      <span class="grow clip muted">
        {[...names].map(([name, calls]) => `${calls.length} ${name}`).join(", ")}
      </span>
      {failed > 0 && <span class="tag bad">{failed} failed</span>}
    </>
  );
}

function Tool({ call, message }: MadeCall) {
  const reading = useReading();
  const result = reading.results.get(call.id);
  const subagent = subagentOf(call, reading);
  const marked = isTarget({ call, message }, reading);
  const isFound = Boolean(reading.target) && result?.message.uuid === reading.target;
  const head = (
    <>
      <b>{labelOf(call)}</b>
      <code class="grow clip" title={call.summary}>
        {gist(call, reading.cwd)}
      </code>
      {subagent && (
        <span class="tag">
          <Icon name="subagent" />
          subagent
        </span>
      )}
      {result && result.outcome !== "ok" && (
        <span class={result.outcome === "failed" ? "tag bad" : "tag warn"}>{result.outcome}</span>
      )}
      <span class="took">{result ? timeTaken(result, message) : reading.busy}</span>
    </>
  );
  return (
    <div class={classes("tool", marked && "target")}>
      <Fold id={call.id} head={head} openAtFirst={marked}>
        {subagent ? (
          <Reader sessionId={reading.sessionId} subagent={subagent} inline />
        ) : (
          <Request call={call} />
        )}
        <WholeBlock message={message} index={message.blocks.indexOf(call)} />
        {result && (result.is_error || isFound || !(subagent || call.edits.length)) && (
          <Output result={result} isFound={isFound} />
        )}
      </Fold>
    </div>
  );
}

/** Empty where the time between call and result was not the tool's own. */
function timeTaken(result: Api.ToolResult & { message: Api.Message }, message: Api.Message) {
  if (result.background) return "in the background";
  if (result.outcome === "refused" || result.outcome === "blocked") return "";
  if (result.duration_ms != null) return elapsed(result.duration_ms / 1000);
  const began = result.approved_at ?? (result.asked ? null : message.ts);
  const ended = result.message.ts;
  return began && ended && ended >= began ? elapsed(ended - began) : "";
}

function subagentOf(call: Api.ToolCall, { results, subagents }: Reading) {
  const id =
    call.subagent ??
    results.get(call.id)?.subagent ??
    subagents.find((it) => it.call_id === call.id)?.id;
  return subagents.find((it) => it.id === id)?.id;
}

function gist({ summary, path, input }: Api.ToolCall, cwd: string | null) {
  if (summary) return cwd && path ? summary.replace(`${cwd}/`, "") : summary;
  const simple = Object.values(input).filter((value) => typeof value !== "object");
  return simple.join(" ").slice(0, 200);
}

/** What a call asked for: its edits, its plan or its arguments. */
function Request({ call }: { call: Api.ToolCall }) {
  const { edits, input } = call;
  if (call.category === "plan" && typeof input.plan === "string")
    return <Markdown text={input.plan} />;
  if (!edits.length)
    return (
      <div class="arguments">
        <ToolInput input={input} />
      </div>
    );
  return (
    <>
      {edits.map((edit, index) => {
        const language = edit.path ?? call.path ?? "";
        return (
          <Fragment key={index}>
            {edits.length > 1 && edit.path && <code class="muted verbatim">{edit.path}</code>}
            <Rendered
              piece={
                edit.diff
                  ? { kind: "diff", text: edit.diff, language }
                  : { kind: "edit", before: edit.old ?? "", text: edit.new ?? "", language }
              }
            />
          </Fragment>
        );
      })}
    </>
  );
}

function Output(props: { result: Api.ToolResult & { message: Api.Message }; isFound: boolean }) {
  const { text, omitted, images, is_error, message, tool_use_id: id } = props.result;
  const index = message.blocks.findIndex(
    (it) => it.type === "tool_result" && it.tool_use_id === id,
  );
  return (
    <>
      {text && (
        <pre
          class={classes("output code", is_error && "bad", props.isFound && "found")}
          tabIndex={0}
          role="group"
          aria-label="Result"
        >
          {text}
        </pre>
      )}
      <WholeBlock {...{ message, index, omitted }} />
      {images.map((image) => (
        <Picture image={image} />
      ))}
    </>
  );
}
