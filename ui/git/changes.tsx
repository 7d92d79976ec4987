// All that a session changed, over whichever page is open: `?changes=<id>`.
//
// The diff is never replaced by itself, because a merge is for the commit that the user has read.

import { useSignal } from "@preact/signals";
import { useMemo } from "preact/hooks";
import { call } from "../core/api";
import { count, visible, when } from "../core/format";
import { useMounted, useResource } from "../core/hooks";
import { findAll, step, useKeys } from "../core/keys";
import { Resource } from "../core/resource";
import { here, leave } from "../core/router";
import { store } from "../core/store";
import { Empty, IconButton, Loading, Problem } from "../parts/feedback";
import { Icon } from "../parts/icons";
import { Modal } from "../parts/modal";
import { nameOf } from "../presence/agent";
import { Actions } from "./actions";
import { ChangedFile } from "./changed-file";
import { CommentBox, type Comments, commentOn, nameOfLine, placeOf, useComments } from "./comments";
import { rowsOf } from "./hunks";
import { Lines } from "./lines";
import { NextSteps } from "./next-steps";
import "./changes.css";

/** Files start unfolded for as long as they add up to no more than this many lines of diff. */
const UNFOLDED_LINES = 1500;

const close = () => leave(here({ changes: null }));

export function ChangesView({ sessionId: id }: { sessionId: string }) {
  const agent = store.agent(id, { fetch: true });
  const shown = useMemo(
    () => new Resource(() => call("GET /api/sessions/{id}/changes", { id, diffs: true })),
    [],
  );
  const offer = useResource(() => call("GET /api/sessions/{id}/merge", { id }));
  const merged = useSignal<Api.Merged>();
  const changes = shown.value;
  const comments = useComments(changes?.session_id ?? id);
  const reload = () => Promise.all([shown.load(), offer.load()]);
  useMounted(shown.load);
  const progress = JSON.stringify([agent?.lifecycle, agent?.lines]);
  useMounted(() => changes && offer.load(), [progress]);

  const walk = (selector: string, by: number) => () => step(findAll(document, selector), by);
  useKeys(
    "Changes",
    [
      { keys: ["j"], does: "Next line", run: walk(".line-numbers", 1) },
      { keys: ["k"], does: "Previous line", run: walk(".line-numbers", -1) },
      { keys: ["]"], does: "Next file", run: walk(".file-head", 1) },
      { keys: ["["], does: "Previous file", run: walk(".file-head", -1) },
    ],
    { dialog: "changes" },
  );

  const title = `Changes of ${agent ? nameOf(agent) : id}`;
  const moved = changes && offer.value && offer.value.head !== changes.head;
  const lines = agent?.group === "finished" || changes?.shared ? null : agent?.lines;
  const edited =
    changes && lines && (lines.added !== changes.added || lines.removed !== changes.removed);
  return (
    <Modal kind="changes" label={title} dismiss={close}>
      <header class="sheet-head">
        <h2 class="grow clip">{title}</h2>
        {(moved || edited) && (
          <span class="tag warn" role="status">
            {moved ? "The branch has moved" : "There are newer edits"}
          </span>
        )}
        <button class="button" onClick={reload}>
          Refresh
        </button>
        <IconButton icon="close" label="Close" onClick={close} />
      </header>
      {offer.value?.merged && (
        <NextSteps sessionId={id} offer={offer.value} merged={merged.value} reload={offer.load} />
      )}
      <div class="sheet-body" tabIndex={0}>
        <Problem error={shown.error ?? offer.error} />
        {changes ? <Body changes={changes} comments={comments} /> : !shown.error && <Loading />}
      </div>
      {changes && (
        <Actions
          changes={changes}
          offer={offer.value}
          comments={comments}
          onMerged={(answer) => (merged.value = answer)}
          reloadOffer={offer.load}
        />
      )}
    </Modal>
  );
}

function Body({ changes, comments }: { changes: Api.Changes; comments: Comments }) {
  const { session_id, files, commits, branch, base, base_branch } = changes;
  const list = useMemo(() => {
    let room = UNFOLDED_LINES;
    return files.map((file) => {
      const size = file.diff?.split("\n").length ?? Infinity;
      const fits = size <= room && file.by !== "others" && file.by !== "earlier";
      if (fits) room -= size;
      const startsOpen = fits || comments.peek().some(({ path }) => path === file.path);
      const props = { sessionId: session_id, file, comments, startsOpen };
      return <ChangedFile key={file.path} {...props} />;
    });
  }, [changes]);
  return (
    <>
      <p class="line wrap">
        <Icon name="branch" />
        <b title={changes.worktree}>{branch ?? "No branch"}</b>
        <span class="muted">
          since {base ? base.slice(0, 7) : "the start"}
          {base_branch && base_branch !== branch && ` on ${base_branch}`} ·{" "}
          {count(commits.length, "commit")} · {count(files.length, "file")}
        </span>
        <Lines {...changes} />
      </p>
      {changes.notices.length > 0 && (
        <p class="notice warn">
          <Icon name="warning" />
          <span>{changes.notices.join(" ")}</span>
        </p>
      )}
      {commits.length > 0 && (
        <ul class="change-commits" aria-label="Commits">
          {commits.map(({ sha, subject, at }) => (
            <li key={sha} class="line">
              <code class="muted">{sha.slice(0, 7)}</code>
              <span class="grow clip">{subject}</span>
              <time class="muted">{when(at)}</time>
            </li>
          ))}
        </ul>
      )}
      <DisplacedComments files={files} comments={comments} />
      {files.length ? <div class="stack">{list}</div> : <Empty icon="file" title="No changes" />}
    </>
  );
}

/** Comments whose line is no longer in the diff. They stay in sight, as they will still be sent. */
function DisplacedComments({ files, comments }: { files: Api.FileChange[]; comments: Comments }) {
  const paths = new Set(comments.value.map(({ path }) => path));
  const places = useMemo(() => {
    const commented = files.filter(({ path }) => paths.has(path));
    return new Set(
      commented.flatMap(({ path, diff }) =>
        rowsOf(diff ?? "").map((row) => placeOf(commentOn(path, row))),
      ),
    );
  }, [files, JSON.stringify([...paths])]);
  return comments.value
    .filter((it) => !places.has(placeOf(it)))
    .map((it) => (
      <section key={placeOf(it)} class="changed-file">
        <p class="file-note">
          {nameOfLine(it)} is not in this diff. It read: <code>{visible(it.code)}</code>
        </p>
        <CommentBox comments={comments} place={placeOf(it)} />
      </section>
    ));
}
