// The part of a conversation that a reader holds: only the pages near its viewport, so that its
// cost does not depend on the transcript's length.

import { batch, computed, signal } from "@preact/signals";
import { Failure, type Params, call } from "../core/api";
import { Resource } from "../core/resource";
import { store } from "../core/store";
import { prepare } from "../parts/renderer";
import type { Viewport } from "./viewport";

const FIRST_PAGE = 32;
const PAGE = 80;
// In pixels from the viewport: a page is fetched within the first, and dropped beyond the second.
const NEAR = 1500;
const FAR = 6000;
// A run of folded calls is short on screen, so filling the viewport could take the whole file.
const PAGES_TO_FILL = 6;
// Messages wait this long to be drawn at their final height, and then show as plain text first.
const RENDER_WAIT_MS = 120;

type Part = Partial<Params<"GET /api/cognition/chat/{id}">>;
export type Page = Api.ChatPage & { key: number };

export interface Source {
  sessionId: string;
  subagent: string;
  /** An inline reader does not scroll, and so drops no page. */
  inline: boolean;
}

export class Pages {
  readonly held = signal<Page[]>([]);
  readonly messages = computed(() => this.held.value.flatMap((page) => page.messages));
  /** The page that came last, which has the newest facts. */
  readonly latest = signal<Api.ChatPage | undefined>(undefined);
  /** The part that was last jumped to. The reader scrolls there once it is drawn. */
  readonly jumpedTo = signal<Part | undefined>(undefined);
  readonly error = signal<Failure | undefined>(undefined);
  /** Its `load` takes up what was added to the transcript. */
  readonly tail = new Resource(() => this.#change(() => this.#newer(true)));
  readonly ledger = new Resource(() => call("GET /api/ledger/{id}", { id: this.source.sessionId }));
  #made = 0;
  #extending = false;
  /** Changes to the pages run one after another. */
  #queue = Promise.resolve();

  constructor(
    private source: Source,
    private viewport: Viewport,
  ) {}

  /** Drop what is held, and show another part. */
  jump(part: Part) {
    return this.#change(() => this.#show(part));
  }

  loadOlder = () => this.#extend(() => this.#older());
  loadNewer = () => this.#extend(() => this.#newer(false));

  /** Fetch the next page if the viewport is near either end of what is held. */
  fill() {
    const pages = this.held.peek();
    if (!pages.length || this.source.inline || this.#closed) return;
    const { scrollTop, scrollHeight } = this.viewport.box;
    const filled = scrollHeight < FAR && pages.length >= PAGES_TO_FILL;
    if (this.#extending || this.error.peek() || filled) return;
    if (pages[0].before && scrollTop < NEAR) this.loadOlder();
    else if (pages.at(-1)?.has_newer && this.viewport.below < NEAR) this.loadNewer();
  }

  get #closed() {
    return !this.viewport.ref.current;
  }

  async #extend(action: () => Promise<void>) {
    this.#extending = true;
    await this.#change(action);
    await new Promise((drawn) => setTimeout(drawn));
    this.#extending = false;
    this.fill();
  }

  #change(action: () => Promise<void>) {
    return (this.#queue = this.#queue.then(async () => {
      if (this.#closed) return;
      try {
        await action();
        this.error.value = undefined;
      } catch (error) {
        if (error instanceof Failure) this.error.value = error;
        else reportError(error);
      }
    }));
  }

  async #fetch(part: Part): Promise<Page> {
    const { sessionId: id, subagent } = this.source;
    const page = await call("GET /api/cognition/chat/{id}", { id, subagent, limit: PAGE, ...part });
    const replies = page.messages.flatMap(({ role, blocks }) =>
      role === "assistant" ? blocks.filter((it) => it.type === "text") : [],
    );
    const prepared = prepare(replies.map(({ text }) => ({ kind: "markdown", text })));
    this.latest.value = page;
    const answered = page.messages.some(({ blocks }) =>
      blocks.some((it) => it.type === "tool_result" && it.answers.length),
    );
    await Promise.race([
      Promise.all([prepared, answered && !subagent && this.ledger.load()]),
      new Promise((resolve) => setTimeout(resolve, RENDER_WAIT_MS)),
    ]);
    return { ...page, key: this.#made++ };
  }

  async #show(part: Part) {
    if (store.isUnwritten(this.source.sessionId)) return;
    const page = await this.#fetch({ limit: FIRST_PAGE, ...part }).catch((error) => {
      if (!part.around || error.status !== 404) throw error;
      return this.#fetch({ ...part, rewound: true }).catch(() => this.#fetch({}));
    });
    batch(() => {
      this.held.value = [page];
      this.jumpedTo.value = { ...part };
    });
  }

  async #older() {
    const held = this.held.peek();
    if (!held[0]?.before) return;
    const page = await this.#fetch({ before: held[0].before });
    const pages = page.reset ? [page] : [page, ...held];
    const drop = pages.length > 2 && this.#isFar(-1);
    this.held.value = drop ? withLast(pages.slice(0, -1), { has_newer: true }) : pages;
  }

  /** With `tail`, as for a notice that the file grew, it fetches only if the end is held. */
  async #newer(tail: boolean) {
    const held = this.held.peek();
    const last = held.at(-1);
    if (!last) return this.#show(this.source.inline ? { from: "start" } : {});
    if (tail && last.has_newer) return;
    const following = () => !this.source.inline && this.viewport.following.peek();
    // Far from the end, what arrives waits in the file, or a page left open would grow for days.
    if (tail && !this.source.inline && !following() && this.viewport.below > FAR) {
      this.held.value = withLast(held, { has_newer: true });
      return;
    }
    const page = await this.#fetch({ after: last.after });
    if (page.reset || (page.has_newer && following())) return this.#show({});
    const { after, has_newer } = page;
    const pages =
      last.messages.length < PAGE || !page.messages.length
        ? withLast(held, { after, has_newer, messages: [...last.messages, ...page.messages] })
        : [...held, page];
    this.held.value =
      pages.length > 2 && pages[1].before && this.#isFar(0) ? pages.slice(1) : pages;
  }

  #isFar(which: 0 | -1) {
    return !this.source.inline && !this.#closed && this.viewport.distance(which) > FAR;
  }
}

const withLast = (pages: Page[], changes: Partial<Page>) =>
  pages.with(-1, { ...pages[pages.length - 1], ...changes });
