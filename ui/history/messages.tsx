// Messages as the items of a conversation: prompts, replies, runs of tool calls and notices.

import type { ComponentChildren } from "preact";
import { fullDate, moment, plain, words } from "../core/format";
import { links } from "../core/router";
import { classes } from "../parts/classes";
import { Icon } from "../parts/icons";
import { Markdown } from "../parts/rendered";
import { Fold, Picture } from "./fold";
import "./messages.css";
import type { PartialReplies } from "./partial-replies";
import { useReading } from "./reading";
import { type MadeCall, ToolRun } from "./tools";
import { WholeBlock } from "./whole-block";

type Block = Api.Message["blocks"][number];

// A longer prompt is most often a pasted log.
const PROMPT_CHARACTERS = 1500;
const SHORT_NOTICE = 160;

interface Spoken {
  from: string;
  at?: number | null;
  /** Classes that mark it, such as `target`. */
  marks?: string;
}

function Byline({ from, at, note }: Spoken & { note?: string }) {
  return (
    <div class="byline">
      <b>{from}</b>
      {at && <time title={fullDate(at)}>{moment(at)}</time>}
      {note && <span class="tag warn">{note}</span>}
    </div>
  );
}

export const Prompt = ({ marks, children, ...by }: Spoken & { children: ComponentChildren }) => (
  <div class={classes("prompt", marks)}>
    <Byline {...by} />
    <div class="prose plain">{children}</div>
  </div>
);

export const Reply = ({ marks, text, ...by }: Spoken & { text: string; note?: string }) => (
  <div class={classes("reply", marks)}>
    <Byline {...by} />
    <Markdown text={text} />
  </div>
);

export function Messages(props: { messages: Api.Message[]; partial: PartialReplies }) {
  const { agent, focused, target, results, firstUnread } = useReading();
  const items: ComponentChildren[] = [];
  let run: MadeCall[] = [];
  function add(item: ComponentChildren) {
    if (run.length) items.push(<ToolRun key={`run ${run[0].call.id}`} run={run} />);
    run = [];
    items.push(item);
  }
  const final = focused ? finalAnswers(props.messages) : undefined;
  for (const message of props.messages) {
    if (message.uuid === firstUnread)
      add(
        <div class="unread-line" key="unread">
          New since you last looked
        </div>,
      );
    message.blocks.forEach((block, index) => {
      const spoken =
        message.role === "user" ? ["text", "image"].includes(block.type) : final?.has(block);
      const result = block.type === "tool_use" ? results.get(block.id) : undefined;
      if (focused && !spoken && message.uuid !== target && result?.message.uuid !== target) return;
      const id = `${message.uuid} ${index}`;
      if (block.type === "tool_use") run.push({ call: block, message });
      else if (hasContent(block)) {
        add(<Item key={id} {...{ id, block, message }} />);
        if (block.type !== "tool_result" && message.clipped.includes(index))
          add(<WholeBlock key={`${id} whole`} {...{ message, index }} />);
      }
    });
    for (const { started_at: at, text } of props.partial.get(message.uuid) ?? [])
      add(<Reply key={at} from={agent} at={at} text={text} note="cut off" />);
  }
  add(null);
  return <>{items}</>;
}

function hasContent(block: Block) {
  if (block.type === "text" || block.type === "thinking") return Boolean(block.text.trim());
  return block.type !== "tool_result" || block.answers.length > 0;
}

/** Each turn's last text. */
function finalAnswers(messages: Api.Message[]) {
  const final = new Set<Block>();
  let more = false;
  for (const { role, blocks } of messages.toReversed()) {
    for (const block of blocks.toReversed()) {
      if (block.type === "text" && role === "assistant" && !more) final.add(block);
      if (block.type === "text" || block.type === "tool_use") more = role === "assistant";
    }
  }
  return final;
}

function Item({ id, block, message }: { id: string; block: Block; message: Api.Message }) {
  const { agent, subagent, target, open, toggle } = useReading();
  const isTarget = message.uuid === target;
  const marks = classes(isTarget && "target", message.rewound && "rewound");
  switch (block.type) {
    case "text": {
      const { text } = block;
      if (message.role === "assistant")
        return <Reply from={subagent ? "Subagent" : agent} at={message.ts} {...{ marks, text }} />;
      const cut = text.length > PROMPT_CHARACTERS && !(open.get(id) ?? isTarget);
      return (
        <Prompt from={subagent ? agent : "You"} at={message.ts} marks={marks}>
          {cut ? `${text.slice(0, PROMPT_CHARACTERS)}… ` : text}
          {cut && (
            <button class="link" onClick={() => toggle(id, true)}>
              Show all
            </button>
          )}
        </Prompt>
      );
    }
    case "thinking":
      return (
        <div class={classes("aside", marks)}>
          <Fold id={id} head={<i>Thinking</i>}>
            <Markdown text={block.text} />
          </Fold>
        </div>
      );
    case "image":
      return (
        <div class={classes("attachment", marks)}>
          <Picture image={block} />
        </div>
      );
    case "notice":
      return <Notice {...{ id, marks, isTarget }} notice={block} />;
    case "tool_result":
      return <Round uuid={message.uuid} answers={block.answers} marks={marks} />;
    default:
      return null;
  }
}

function Notice(props: { id: string; notice: Api.Notice; marks: string; isTarget: boolean }) {
  const { id, notice, marks, isTarget } = props;
  const { kind, text } = notice;
  if (kind === "api_error")
    return (
      <div class={classes("notice bad", marks)}>
        <Icon name="warning" />
        <p class="verbatim">{text}</p>
      </div>
    );
  if (kind === "command")
    return (
      <div class={classes("aside", marks)}>
        <code class="verbatim">{text}</code>
      </div>
    );
  const isMarkdown = kind === "summary" || kind === "notification";
  const line = (isMarkdown ? plain(text) : text).slice(0, SHORT_NOTICE);
  if (text.length < SHORT_NOTICE && !text.includes("\n"))
    return (
      <div class={classes("event", marks)}>
        <span>{line || words(kind)}</span>
      </div>
    );
  const head = [<i>{words(kind)}</i>, <span class="clip">{line}</span>];
  return (
    <div class={classes("aside", marks)}>
      <Fold id={id} head={head} openAtFirst={isTarget}>
        {isMarkdown ? <Markdown text={text} /> : <pre class="code">{text}</pre>}
      </Fold>
    </div>
  );
}

/** The ledger's new entries after a round of questions, or else the answers alone. */
function Round({ uuid, answers, marks }: { uuid: string; answers: Api.Answer[]; marks: string }) {
  const { ledger, sessionId } = useReading();
  const ids = ledger?.rounds.flatMap((it) => (it.uuid === uuid ? it.ids : [])) ?? [];
  const entries = ledger?.entries.filter(({ id }) => ids.includes(id)) ?? [];
  return (
    <div class={classes("round", marks)}>
      <div class="byline">
        <b>{entries.length ? "New in the ledger" : "You answered"}</b>
        {entries.length > 0 && (
          <a class="link" href={links.ledger(sessionId)}>
            Show the outline
          </a>
        )}
      </div>
      {(entries.length ? entries : answers).map((it) => (
        <div class="decision">
          {"id" in it && <span class="tag">{it.id}</span>}
          <p>
            <span class="muted">{it.question}</span> <b class="verbatim">{it.answer}</b>{" "}
            {"id" in it && <code class="muted">[{it.section}]</code>}
          </p>
        </div>
      ))}
    </div>
  );
}
