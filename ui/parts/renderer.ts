// Markdown, code and diffs, which the server renders. Whatever one draw asks for goes in one request.

import { type Body, call } from "../core/api";

export type Piece = Body<"POST /api/render">["pieces"][number];

// The route's limits, with room for JSON's escapes. A longer piece is shown as plain text.
const BATCH_PIECES = 200;
const BATCH_CHARACTERS = 150_000;
// By size, as a reply that streams in leaves a longer piece at each redraw.
const CACHE_CHARACTERS = 4_000_000;

const cache: Map<string, string> = new Map();
const wanted: Map<string, { piece: Piece; done: PromiseWithResolvers<void> }> = new Map();
let cached = 0;
let sending = false;

export const keyOf = ({ kind, language, before, text }: Piece) =>
  [kind, language ?? "", before ?? "", text].join("\0");

/** Have these pieces rendered, so that they take their final height when first drawn. */
export function prepare(pieces: Piece[]) {
  return Promise.all(
    pieces.map((piece) => {
      const key = keyOf(piece);
      if (cache.has(key) || key.length > BATCH_CHARACTERS) return;
      if (!wanted.has(key)) wanted.set(key, { piece, done: Promise.withResolvers() });
      if (!sending) queueMicrotask(send);
      sending = true;
      return wanted.get(key)?.done.promise;
    }),
  );
}

/** Start the server's renderer, which takes a moment, ahead of need. */
export function warm() {
  call("POST /api/render", {}, { pieces: [] }).catch(() => {});
}

async function send() {
  while (wanted.size) {
    let size = 0;
    const batch = [...wanted]
      .slice(0, BATCH_PIECES)
      .filter(([key]) => (size += key.length) <= BATCH_CHARACTERS);
    const pieces = batch.map(([, { piece }]) => piece);
    const answer = await call("POST /api/render", {}, { pieces }).catch(() => null);
    batch.forEach(([key, { done }], index) => {
      if (answer) keep(key, answer.html[index]);
      wanted.delete(key);
      done.resolve();
    });
  }
  sending = false;
}

function keep(key: string, html: string) {
  for (const [oldKey, oldHtml] of cache) {
    if (cached <= CACHE_CHARACTERS) break;
    cache.delete(oldKey);
    cached -= oldKey.length + oldHtml.length;
  }
  cache.set(key, html);
  cached += key.length + html.length;
}

export const htmlOf = (piece: Piece) => cache.get(keyOf(piece));
