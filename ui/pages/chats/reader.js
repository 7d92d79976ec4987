// A conversation. It holds only the pages near the viewport, so its cost does not depend on the
// transcript's length, and it follows the tail for as long as the user stays at the end.

import { Failure, Resource, call } from "../../core/api.js";
import { View, h } from "../../core/dom.js";
import { bind } from "../../core/keys.js";
import { store } from "../../core/store.js";
import { empty, loading, problem } from "../../parts/feedback.js";
import { icon } from "../../parts/icons.js";
import { prepare } from "../../parts/rendered.js";
import { messageItems, piecesOf } from "./messages.js";
import { Passages } from "./passages.js";
import { markRead, readUntil } from "./read-marks.js";
import { Viewport } from "./viewport.js";

const FIRST_PAGE = 32;
const PAGE = 80;
// In pixels from the viewport: a page is fetched within the first, and dropped beyond the second.
const NEAR = 1500;
const FAR = 6000;
// A run of folded calls is short on screen, so filling the viewport could take the whole file.
const PAGES_TO_FILL = 6;
// Messages wait this long to be drawn at their final height, and then show as plain text first.
const RENDER_WAIT_MS = 120;

/** @typedef {Api.Routes["GET /api/cognition/chat/{id}"]["params"]} Params */

export class Reader extends View {
  sessionId = "";
  subagent = "";
  /** It stands inside the call that started its subagent, and scrolls with the reader around it. */
  inline = false;
  /** The message to show. */
  target = "";
  /** Only prompts and final answers. */
  focused = false;

  /** @type {(Api.ChatPage & {key: number})[]} */
  #pages = [];
  #made = 0;
  /** @type {Failure | undefined} */
  #error;
  /** Changes to the pages run one after another. */
  #queue = Promise.resolve();
  #viewport = new Viewport(this);
  #extending = false;
  #aimedAt = "";
  /** What the user has unfolded or folded, by key. @type {Map<string, boolean>} */
  #open = new Map();
  #readUntil = Infinity;
  #passages = new Passages(this.update);
  #tail = new Resource(
    () => this.#change(() => this.#newer(true)),
    () => {},
  );
  #ledger = new Resource(() => call("GET /api/ledger/{id}", { id: this.sessionId }), this.update);

  get #messages() {
    return this.#pages.flatMap((page) => page.messages);
  }

  /** @param {{session_id: string}} event */
  #mine = ({ session_id }) =>
    store.same(session_id, this.#pages[0]?.session.session_id ?? this.sessionId);

  start() {
    const { signal } = this;
    store.on("resumed", () => this.#tail.load(), signal);
    store.on(
      "transcript",
      (it) => this.#mine(it) && (it.subagent ?? "") === this.subagent && this.#tail.load(),
      signal,
    );
    store.on(
      "agent",
      (agent) => this.#mine(agent) && (this.#pages.length ? this.update() : this.#tail.load()),
      signal,
    );
    this.#aim();
    if (!this.subagent) {
      const lookAway = () => (this.#readUntil = readUntil(this.sessionId));
      lookAway();
      this.#passages.begin(this.sessionId);
      document.addEventListener(
        "visibilitychange",
        () => (document.hidden ? lookAway() : this.update()),
        { signal },
      );
      store.on("resumed", () => this.#passages.forget(), signal);
      store.on("ledger", (event) => this.#mine(event) && this.#ledger.load(), signal);
      store.on(
        "chat",
        (event) => this.#mine(event) && this.#passages.take(event, this.#messages),
        signal,
      );
    }
    if (this.inline) return;

    const sizes = new ResizeObserver(() =>
      this.#viewport.following ? this.#toEnd() : this.#onScroll(),
    );
    queueMicrotask(() =>
      [this, this.#viewport.box.firstElementChild].forEach((it) => it && sizes.observe(it)),
    );
    signal.addEventListener("abort", () => sizes.disconnect());
    bind(this, "Reader", [
      { keys: ["J"], does: "Next prompt", run: () => this.#viewport.toPrompt(1) },
      { keys: ["K"], does: "Previous prompt", run: () => this.#viewport.toPrompt(-1) },
      { keys: ["j"], does: "Scroll down", run: () => this.#viewport.box.scrollBy(0, 120) },
      { keys: ["k"], does: "Scroll up", run: () => this.#viewport.box.scrollBy(0, -120) },
      {
        keys: ["g g"],
        does: "Go to the first message",
        command: true,
        run: () => this.#jump({ from: "start" }),
      },
      { keys: ["G"], does: "Go to the latest message", command: true, run: this.toLatest },
    ]);
  }

  /** Take up the passage of a turn that began before this reader did. @param {Api.RunStatus} run */
  resume(run) {
    this.#passages.resume(run);
  }

  #aim() {
    const target = (this.#aimedAt = this.target);
    const held = this.#messages.some(({ uuid }) => uuid === target);
    if (held) return queueMicrotask(() => this.#reveal(target));
    this.#jump(target ? { around: target } : this.inline ? { from: "start" } : {});
  }

  /** @param {() => Promise<void>} action */
  #change(action) {
    return (this.#queue = this.#queue.then(async () => {
      if (this.signal.aborted) return;
      try {
        await action();
        this.#error = undefined;
      } catch (error) {
        if (!(error instanceof Failure)) reportError(error);
        else this.#error = error;
      }
      this.update();
    }));
  }

  /** @param {Partial<Params>} window */
  async #fetch(window) {
    const params = { id: this.sessionId, subagent: this.subagent, limit: PAGE, ...window };
    const page = await call("GET /api/cognition/chat/{id}", params);
    const prepared = prepare(page.messages.flatMap(piecesOf)); // asked for before anything draws
    this.dispatchEvent(new CustomEvent("chat-facts", { bubbles: true, detail: page.session }));
    const answered = page.messages.some(({ blocks }) =>
      blocks.some((it) => it.type === "tool_result" && it.answers.length),
    );
    await Promise.race([
      Promise.all([prepared, answered && !this.subagent && this.#ledger.load()]),
      new Promise((resolve) => setTimeout(resolve, RENDER_WAIT_MS)),
    ]);
    return { ...page, key: this.#made++ };
  }

  /** Drop what is held, and show another part. @param {Partial<Params>} window */
  #jump(window) {
    return this.#change(() => this.#show(window));
  }

  /** @param {Partial<Params>} window */
  async #show(window) {
    if (store.isUnwritten(this.sessionId)) return;
    const page = await this.#fetch({ limit: FIRST_PAGE, ...window }).catch((error) => {
      if (!window.around || error.status !== 404) throw error;
      return this.#fetch({ ...window, rewound: true }).catch(() => this.#fetch({}));
    });
    this.#pages = [page];
    this.#viewport.follow(!window.around && !window.from);
    this.draw();
    if (window.around) this.#reveal(window.around);
    else if (window.from) this.#viewport.box.scrollTop = 0;
    if (!this.inline) this.#onScroll();
  }

  async #older() {
    const before = this.#pages[0]?.before;
    if (!before) return;
    const page = await this.#fetch({ before });
    this.#pages = page.reset ? [page] : [page, ...this.#pages];
    if (this.#pages.length > 2 && this.#viewport.distance(-1) > FAR) {
      this.#pages.pop();
      this.#pages[this.#pages.length - 1].has_newer = true;
    }
  }

  /** @param {boolean} tail only if the end is held, as it is for a notice that the file grew */
  async #newer(tail = false) {
    let last = this.#pages.at(-1);
    if (!last) return this.#show({});
    // Far from the end, what arrives waits in the file, or a page left open would grow for days.
    last.has_newer ||=
      tail && !this.inline && !this.#viewport.following && this.#viewport.below > FAR;
    if (tail && last.has_newer) return;
    const page = await this.#fetch({ after: last.after });
    if (page.reset || (page.has_newer && this.#viewport.following)) return this.#show({});
    const { after, has_newer, session, subagents } = page;
    if (last.messages.length < PAGE || !page.messages.length) {
      Object.assign(last, {
        after,
        has_newer,
        session,
        subagents,
        messages: [...last.messages, ...page.messages],
      });
    } else {
      this.#pages.push(page);
    }
    if (
      !this.inline &&
      this.#pages.length > 2 &&
      this.#pages[1].before &&
      this.#viewport.distance(0) > FAR
    )
      this.#pages.shift();
  }

  #onScroll = () => {
    const { scrollTop, scrollHeight } = this.#viewport.box;
    const [first, last] = [this.#pages[0], this.#pages.at(-1)];
    if (!last) return;
    const { following } = this.#viewport;
    if (last.has_newer) this.#viewport.follow(false);
    else this.#viewport.check();
    if (following !== this.#viewport.following) this.update();
    const filled = scrollHeight < FAR && this.#pages.length >= PAGES_TO_FILL;
    if (this.#extending || this.#error || filled) return;
    if (first.before && scrollTop < NEAR) this.#extend(() => this.#older());
    else if (last.has_newer && this.#viewport.below < NEAR) this.#extend(() => this.#newer());
  };

  /** @param {() => Promise<void>} action */
  async #extend(action) {
    this.#extending = true;
    await this.#change(action);
    this.#extending = false;
    if (!this.inline && this.isConnected) this.#onScroll();
  }

  #toEnd() {
    this.#viewport.toEnd();
    const ts = this.#messages.at(-1)?.ts;
    if (ts && !document.hidden && !this.subagent) markRead(this.sessionId, ts);
  }

  toLatest = () => {
    if (this.#pages.at(-1)?.has_newer) return this.#jump({});
    this.#viewport.follow(true);
    this.draw();
  };

  /** @param {string} uuid */
  #reveal(uuid) {
    this.#viewport.follow(false);
    this.find(`[data-messages~="${CSS.escape(uuid)}"]`)?.scrollIntoView({ block: "center" });
  }

  /** @param {string} key @param {boolean} open */
  #toggle = (key, open) => {
    this.#open.set(key, open);
    this.#viewport.follow(false); // or what was clicked would slide up as it opens
    this.update();
  };

  draw() {
    if (this.isConnected && this.#aimedAt !== this.target && this.#made) this.#aim();
    if (this.inline || !this.#viewport.box) return super.draw();
    // The browser tells of a scroll only at its next frame.
    if (this.#viewport.following) this.#viewport.check();
    if (!this.#viewport.following) return this.#viewport.hold(() => super.draw());
    super.draw();
    this.#toEnd();
  }

  render() {
    const [first, last, messages] = [this.#pages[0], this.#pages.at(-1), this.#messages];
    const blocks = messages.flatMap((message) =>
      message.blocks.map((block) => ({ block, message })),
    );
    const agent = store.agent(this.sessionId);
    const firstUnread = messages.find(({ ts }) => ts && ts > this.#readUntil)?.uuid;
    // What arrives while the user looks on is not unread.
    if (last && !firstUnread && !document.hidden) this.#readUntil = Infinity;
    /** @type {import("./messages.js").Context} */
    const context = {
      reader: this,
      agent: store.labelOf(last?.session.agent ?? agent?.agent),
      busy:
        agent?.lifecycle === "waiting"
          ? "waiting"
          : agent?.lifecycle === "working"
            ? "running"
            : "",
      results: new Map(
        blocks.flatMap(({ block, message }) =>
          block.type === "tool_result" ? [[block.tool_use_id, { ...block, message }]] : [],
        ),
      ),
      cwd: last?.session.cwd ?? null,
      subagents: last?.subagents ?? [],
      ledger: this.#ledger.value,
      firstUnread,
      open: this.#open,
      toggle: this.#toggle,
    };
    const pending = last?.has_newer ? [] : this.#passages.items(messages, context);
    /** @param {string} label @param {() => Promise<void>} action */
    const more = (label, action) =>
      h("button.more.button.quiet", { key: label, onclick: () => this.#extend(action) }, label);
    const scrolls = !this.inline && {
      tabindex: 0,
      role: "region",
      "aria-label": "Conversation",
      onscroll: this.#onScroll,
    };
    return [
      h(
        "div.scroller",
        { ...scrolls },
        h(
          "div.conversation",
          first?.before && more("Earlier messages", () => this.#older()),
          this.#pages.map((page) =>
            h("div.page", { key: page.key }, messageItems(page.messages, context)),
          ),
          last?.has_newer && more("Later messages", () => this.#newer()),
          pending.length > 0 && h("div.pending", pending),
          !messages.length && !pending.length
            ? this.#nothing(agent)
            : messages.length > 0 && this.#error?.status !== 0 && problem(this.#error),
        ),
      ),
      !this.inline &&
        !this.#viewport.following &&
        last &&
        h("button.latest.button", { onclick: this.toLatest }, icon("down"), "Latest"),
    ];
  }

  /** @param {Api.Agent | undefined} agent */
  #nothing(agent) {
    if (this.#error) return empty("chat", "This chat can't be shown", h("p", this.#error.message));
    if (!this.#pages.length && agent?.has_transcript !== false) return loading();
    return empty(
      "chat",
      "No messages yet",
      h("p", "They appear here as soon as the agent writes them."),
    );
  }
}
customElements.define("hub-reader", Reader);
