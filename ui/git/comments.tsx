// Comments on lines of a diff. They are a draft until they go to the agent, all in one prompt.

import type { Signal } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";
import { useDraft } from "../core/drafts";
import { visible } from "../core/format";
import { Icon } from "../parts/icons";
import type { DiffRow } from "./hunks";

export interface Comment {
  path: string;
  /** The line's number in the new file, or in the old one if it was `removed`. */
  line: number;
  removed: boolean;
  /** The line as it was when the comment was made. */
  code: string;
  text: string;
}
export type Comments = Signal<Comment[]>;

const QUOTED_CHARACTERS = 300;

export const useComments = (sessionId: string) =>
  useDraft<Comment[]>(`line-comments:${sessionId}`, []);

export const commentOn = (path: string, row: DiffRow): Comment => ({
  path,
  line: row.after ?? row.before ?? 0,
  removed: row.kind === "removed",
  code: row.text.slice(0, QUOTED_CHARACTERS),
  text: "",
});

/** A comment belongs to a line only while that line has the same number and text. */
export const placeOf = ({ path, line, removed, code }: Comment) =>
  JSON.stringify([path, line, removed, code]);

export const nameOfLine = ({ path, line, removed }: Comment) =>
  removed ? `${visible(path)}, removed line ${line}` : `${visible(path)}:${line}`;

export function promptOf(comments: Comment[]) {
  const parts = comments
    .toSorted((a, b) => a.path.localeCompare(b.path) || a.line - b.line)
    .map((it) => `${nameOfLine(it)}\n> ${visible(it.code)}\n${it.text.trim()}`);
  return ["I reviewed your changes. Please address these comments.", ...parts].join("\n\n");
}

/** The comment whose box is to take the focus when it appears. */
let opened = "";

export function addComment(comments: Comments, comment: Comment) {
  if (comments.value.some((it) => placeOf(it) === placeOf(comment))) return;
  opened = placeOf(comment);
  comments.value = [...comments.value, comment];
}

export function CommentBox({ comments, place }: { comments: Comments; place: string }) {
  const box = useRef<HTMLTextAreaElement>(null);
  const comment = comments.value.find((it) => placeOf(it) === place);
  useLayoutEffect(() => {
    if (opened !== place) return;
    opened = "";
    box.current?.focus();
  }, []);
  const write = (text: string) =>
    (comments.value = comments.value.map((it) => (placeOf(it) === place ? { ...it, text } : it)));
  const discard = () => (comments.value = comments.value.filter((it) => placeOf(it) !== place));
  if (!comment) return null;
  return (
    <div class="line-comment">
      <textarea
        ref={box}
        rows={2}
        aria-label={`Comment on ${nameOfLine(comment)}`}
        placeholder="What should the agent change here?"
        value={comment.text}
        onInput={({ currentTarget }) => write(currentTarget.value)}
      />
      <button class="icon-button" data-decides aria-label="Discard the comment" onClick={discard}>
        <Icon name="close" />
      </button>
    </div>
  );
}
