// Markdown, code and diffs, which the server renders. Whatever one draw asks for goes in one request.

import { call } from "../core/api.js";
import { View, h } from "../core/dom.js";

/** @typedef {Api.Routes["POST /api/render"]["body"]["pieces"][number]} Piece */

// The route's limits, with room for JSON's escapes. A longer piece is shown as plain text.
const BATCH_PIECES = 200;
const BATCH_CHARACTERS = 150_000;
// By size, as a reply that streams in leaves a longer piece at each redraw.
const CACHE_CHARACTERS = 4_000_000;

/** @type {Map<string, string>} */
const cache = new Map();
/** @type {Map<string, {piece: Piece, done: PromiseWithResolvers<void>}>} */
const wanted = new Map();
let cached = 0;
let sending = false;

/** @param {Piece} piece */
const keyOf = ({ kind, language, before, text }) =>
  [kind, language ?? "", before ?? "", text].join("\0");

/** Have these pieces rendered, so that they take their final height when first drawn. @param {Piece[]} pieces */
export function prepare(pieces) {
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

/** @param {string} key @param {string} html */
function keep(key, html) {
  for (const [oldKey, oldHtml] of cache) {
    if (cached <= CACHE_CHARACTERS) break;
    cache.delete(oldKey);
    cached -= oldKey.length + oldHtml.length;
  }
  cache.set(key, html);
  cached += key.length + html.length;
}

/** Shows the plain text until, and unless, the server has rendered it. */
class Rendered extends View {
  /** @type {Piece} */
  piece = { kind: "markdown", text: "" };
  #asked = "";
  #waiting = false;
  /** @type {{text: string, html: string} | undefined} */
  #shown;

  /** @param {Piece} piece */
  async #ask(piece) {
    [this.#asked, this.#waiting] = [keyOf(piece), true];
    await prepare([piece]);
    this.#take(piece);
    this.#waiting = false;
    this.update();
  }

  /** @param {Piece} piece */
  #take(piece) {
    const html = cache.get(keyOf(piece));
    if (html !== undefined) this.#shown = { text: piece.text, html };
    return html !== undefined;
  }

  render() {
    const { piece } = this;
    const { kind, text, before } = piece;
    if (!this.#take(piece) && !this.#waiting && this.#asked !== keyOf(piece)) this.#ask(piece);
    // Text that streams in keeps its last rendering until the next one comes.
    if (
      this.#shown &&
      (this.#waiting ? text.startsWith(this.#shown.text) : text === this.#shown.text)
    ) {
      return h("div", {
        key: "html",
        class: kind === "markdown" && "prose",
        html: this.#shown.html,
      });
    }
    if (kind === "markdown") return h("div.prose.plain", text);
    return h("pre.code", before ? `${before}\n\n→\n\n${text}` : text);
  }
}
customElements.define("hub-rendered", Rendered);

/** @param {Piece} piece */
export const rendered = (piece) => h("hub-rendered", { props: { piece } });

/** @param {string} text */
export const markdown = (text) => rendered({ kind: "markdown", text });
