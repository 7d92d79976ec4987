// Markdown, code and diffs. This is the one place where markup enters the page.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useEvent } from "../core/hooks";
import { type Piece, htmlOf, keyOf, prepare } from "./renderer";

/** Shows the plain text until, and unless, the server has rendered it. */
export function Rendered({ piece }: { piece: Piece }) {
  const { kind, text, before } = piece;
  const key = keyOf(piece);
  const [answered, setAnswered] = useState<Piece | undefined>(undefined);
  const asking = useRef(false);
  const shown = useRef<{ text: string; html: string } | undefined>(undefined);
  for (const it of answered ? [answered, piece] : [piece]) {
    const html = htmlOf(it);
    if (html !== undefined) shown.current = { text: it.text, html };
  }
  // A piece that was asked for while the daemon was away is asked for again.
  useEvent("resumed", () => setAnswered(undefined));
  const due = htmlOf(piece) === undefined && (!answered || keyOf(answered) !== key);
  useLayoutEffect(() => {
    if (!due || asking.current) return;
    asking.current = true;
    prepare([piece]).then(() => {
      asking.current = false;
      setAnswered({ ...piece });
    });
  });

  // Text that streams in keeps its last rendering until the next one comes.
  const last = shown.current;
  const fits = last && (due ? text.startsWith(last.text) : text === last.text);
  return (
    <div class="rendered">
      {fits ? (
        <div
          key="html"
          class={kind === "markdown" ? "prose" : undefined}
          dangerouslySetInnerHTML={{ __html: last.html }}
        />
      ) : kind === "markdown" ? (
        <div class="prose plain">{text}</div>
      ) : (
        <pre class="code">{before ? `${before}\n\n→\n\n${text}` : text}</pre>
      )}
    </div>
  );
}

export const Markdown = ({ text }: { text: string }) => (
  <Rendered piece={{ kind: "markdown", text }} />
);
