// One changed file, which unfolds to its diff. A click on a line's number comments on that line.

import { useComputed, useSignal } from "@preact/signals";
import { Fragment } from "preact";
import { useMemo } from "preact/hooks";
import { call } from "../core/api";
import { visible } from "../core/format";
import { useResource } from "../core/hooks";
import { mayReply } from "../devices/viewer";
import { Loading, Problem } from "../parts/feedback";
import { Icon } from "../parts/icons";
import { CommentBox, type Comments, addComment, commentOn, nameOfLine, placeOf } from "./comments";
import { type DiffRow, rowsOf } from "./hunks";
import { Lines } from "./lines";

const AUTHORS = {
  session: "",
  several: "also another session's",
  others: "not this session's",
  earlier: "from before the session",
  unknown: "author unknown",
};
const SIGNS = { added: "+", removed: "−", same: "", hunk: "" };

interface Props {
  sessionId: string;
  file: Api.FileChange;
  comments: Comments;
  startsOpen: boolean;
}

export function ChangedFile({ startsOpen, ...props }: Props) {
  const { path, old_path, status, binary, uncommitted, by } = props.file;
  const open = useSignal(startsOpen);
  return (
    <section class="changed-file">
      <button
        class="line wrap file-head"
        aria-expanded={open.value}
        onClick={() => (open.value = !open.value)}
      >
        <Icon name="chevron" />
        <code class="grow">{visible(old_path ? `${old_path} → ${path}` : path)}</code>
        {by && AUTHORS[by] && <span class="tag warn">{AUTHORS[by]}</span>}
        {uncommitted && <span class="tag">uncommitted</span>}
        {status !== "modified" && <span class="muted">{status}</span>}
        {binary ? <span class="muted">binary</span> : <Lines {...props.file} />}
      </button>
      {open.value && (props.file.diff === null ? <FetchedDiff {...props} /> : <Diff {...props} />)}
    </section>
  );
}

type DiffProps = Omit<Props, "startsOpen">;

/** For a file whose diff did not fit in the list's answer. */
function FetchedDiff(props: DiffProps) {
  const params = { id: props.sessionId, file: props.file.path };
  const found = useResource(() => call("GET /api/sessions/{id}/changes", params), [props.file]);
  if (!found.value) return found.error ? <Problem error={found.error} /> : <Loading />;
  return <Diff {...props} file={found.value.files[0]} />;
}

function Diff({ file, comments }: DiffProps) {
  const rows = useMemo(
    () =>
      rowsOf(file.diff ?? "").map((row) => ({
        place: row.kind === "hunk" ? "" : placeOf(commentOn(file.path, row)),
        line: <Line path={file.path} row={row} comments={comments} />,
      })),
    [file],
  );
  // As one text, this stays the same while a comment is typed, so the rows are not rendered again.
  const commented = useComputed(() =>
    comments.value
      .filter(({ path }) => path === file.path)
      .map(placeOf)
      .join("\n"),
  );
  const places = new Set(commented.value.split("\n"));
  if (!rows.length) {
    const why = file.binary ? "It is binary, or too large to compare." : "No line has changed.";
    return <p class="file-note">{why}</p>;
  }
  return (
    <div class="diff-rows">
      {rows.map(({ place, line }, index) => (
        <Fragment key={index}>
          {line}
          {place && places.has(place) && <CommentBox comments={comments} place={place} />}
        </Fragment>
      ))}
      {file.truncated && <p class="file-note">Only the start of this diff is shown.</p>}
    </div>
  );
}

function Line({ path, row, comments }: { path: string; row: DiffRow; comments: Comments }) {
  if (row.kind === "hunk") return <div class="diff-row hunk">{visible(row.text)}</div>;
  const comment = commentOn(path, row);
  return (
    <div class={`diff-row ${row.kind}`}>
      <button
        class="line-numbers"
        tabIndex={-1}
        disabled={!mayReply()}
        aria-label={`Add a comment on ${nameOfLine(comment)}`}
        onClick={() => addComment(comments, comment)}
      >
        <i>{row.before}</i>
        <i>{row.after}</i>
      </button>
      <b>{SIGNS[row.kind]}</b>
      <span>{visible(row.text)}</span>
    </div>
  );
}
