// What an agent did, in plain steps and on a timeline. Each part leads to its message.

import { Resource, call } from "../../core/api.js";
import { View, h } from "../../core/dom.js";
import { clock, count, elapsed, exactClock, words } from "../../core/format.js";
import { go, here, links, onRoute, param } from "../../core/router.js";
import { store } from "../../core/store.js";
import { empty, loading, problem } from "../../parts/feedback.js";
import { icon } from "../../parts/icons.js";
import { listed } from "./list.js";

/** @import {Content} from "../../core/dom.js" */

const REFRESH_MS = 500;
// On the timeline, a pause between calls counts for this long at most.
const LONGEST_PAUSE = 20;
const STATUS_TONE = {
  ok: "",
  failed: "bad",
  denied: "warn",
  running: "",
  waiting: "warn",
  unfinished: "warn",
};

class Trace extends View {
  sessionId = "";
  #raw = false;
  #timer = 0;
  #found = new Resource(
    () =>
      call("GET /api/cognition/trace/{id}", { id: this.sessionId, raw: this.#raw || undefined }),
    this.update,
  );

  start() {
    const { signal } = this;
    const follow = () => {
      this.#raw = Boolean(param("raw"));
      this.#found.load();
    };
    /** @param {{session_id: string}} event */
    const grown = ({ session_id }) => {
      if (!store.same(session_id, this.#found.value?.session_id ?? this.sessionId)) return;
      this.#timer ||= setTimeout(() => {
        this.#timer = 0;
        if (!signal.aborted) this.#found.load();
      }, REFRESH_MS);
    };
    onRoute(() => this.#raw !== Boolean(param("raw")) && follow(), signal);
    for (const kind of /** @type {const} */ (["trace", "transcript", "agent"]))
      store.on(kind, grown, signal);
    store.on("resumed", this.#found.load, signal);
    follow();
  }

  /** @param {string} selector @param {string | null} message @param {import("../../core/dom.js").Attributes} attributes @param {Content[]} content */
  #link(selector, message, attributes, ...content) {
    return h(
      selector,
      { ...attributes, href: message && listed(links.chat(this.sessionId), { message }) },
      content,
    );
  }

  render() {
    const found = this.#found.value;
    /** @param {{target: HTMLInputElement}} event */
    const onchange = ({ target }) =>
      go(here({ raw: target.checked ? 1 : null }), { replace: true });
    return h(
      "div.pane.stack",
      h(
        "div.line",
        h("h2.grow", found && "events" in found ? "Raw events" : "Summary"),
        h(
          "label.line.caption",
          h("input", {
            type: "checkbox",
            role: "switch",
            checked: Boolean(param("raw")),
            onchange,
          }),
          "Developer: raw events",
        ),
      ),
      problem(this.#found.error),
      found
        ? "events" in found
          ? rawEvents(found)
          : this.#account(found)
        : !this.#found.error && loading(),
    );
  }

  /** @param {Api.Trace} trace */
  #account({ summary, steps, calls, tools, files, notes }) {
    const warnings = notes.map((note) => h("p.notice.warn", note));
    if (!steps.length)
      return [
        warnings,
        empty("pulse", "Nothing has happened yet", h("p", "Steps appear as the agent works.")),
      ];
    const longest = Math.max(...tools.map(({ seconds }) => seconds ?? 0), 0.001);
    /** @param {string} name @param {Content} value */
    const figure = (name, value) => h("div", h("dt.caption", name), h("dd", value));
    const { slowest } = summary;
    return [
      warnings,
      h(
        "dl.figures.panel",
        figure("Wall time", length(summary.wall_seconds)),
        figure("In tools", length(summary.tool_seconds)),
        figure("Waiting for you", length(summary.waiting_seconds)),
        figure("Turns", summary.turns),
        figure("Calls", [
          summary.calls,
          summary.failed_calls > 0 && h("small.bad", `${summary.failed_calls} failed`),
        ]),
        slowest &&
          figure(
            "Slowest call",
            this.#link(
              "a.link",
              slowest.uuid,
              { title: slowest.summary },
              `${slowest.name}, ${length(slowest.seconds)}`,
            ),
          ),
      ),
      this.#timeline(calls),
      h(
        "div.trace-columns",
        h(
          "section",
          h(
            "h2",
            "Steps",
            summary.steps > steps.length &&
              h("span.muted", ` the newest ${steps.length} of ${summary.steps}`),
          ),
          h(
            "ol.steps",
            steps.map((step) => h("li", this.#step(step))),
          ),
        ),
        h(
          "div.stack",
          tools.length > 0 &&
            h(
              "section",
              h("h2", "Time by tool"),
              tools.map((it) =>
                h(
                  "div.measure",
                  h("span.clip", it.name, h("span.muted", ` × ${it.calls}`)),
                  bar(it, longest),
                  h("span.took", length(it.seconds)),
                ),
              ),
            ),
          files.length > 0 &&
            h(
              "section",
              h("h2", "Files changed"),
              files.map((it) =>
                this.#link(
                  "a.changed.line",
                  it.uuid,
                  { title: it.path },
                  h("code.grow.clip", it.path),
                  h("span.took", count(it.edits, "edit")),
                ),
              ),
            ),
          calls.length > 0 && this.#calls(calls),
        ),
      ),
    ];
  }

  /** @param {Api.Step} step */
  #step({ uuid, ts, label, kind, status, phase, role }) {
    return this.#link(
      "a.step",
      uuid,
      { class: `step-${kind} ${STATUS_TONE[status]}` },
      h("time", ts && exactClock(ts)),
      h("i"),
      h(
        "span.grow",
        label,
        " ",
        status !== "ok" &&
          !label.toLowerCase().includes(status) &&
          h("span.tag", { class: STATUS_TONE[status] }, status),
      ),
      h(
        "span.caption.wide-only",
        ["user", "assistant"].includes(role) ? phase : `${role} · ${phase}`,
      ),
    );
  }

  /** @param {Api.Call[]} calls */
  #calls(calls) {
    const longest = Math.max(...calls.map(({ seconds }) => seconds ?? 0), 0.001);
    return h(
      "details",
      h("summary.line", icon("chevron"), h("h2", count(calls.length, "call"))),
      calls.map((it) =>
        this.#link(
          "a.measure",
          it.uuid,
          { class: it.parallel != null && "parallel", title: it.summary },
          h("span.clip", it.name, h("span.muted", ` ${it.summary}`)),
          bar(it, longest),
          h("span.took", it.parallel != null && it.seconds != null && "≤ ", length(it.seconds)),
        ),
      ),
    );
  }

  /** @param {Api.Call[]} calls */
  #timeline(calls) {
    const timed = calls
      .flatMap((made) => (made.started_at ? [{ made, start: made.started_at }] : []))
      .sort((a, b) => a.start - b.start);
    if (!timed.length) return null;
    let [reached, skipped] = [timed[0].start, timed[0].start];
    const marks = timed.flatMap(({ made, start }) => {
      const [waited, seconds] = [made.waited_seconds, made.seconds ?? 0];
      skipped += Math.max(0, start - reached - LONGEST_PAUSE);
      reached = Math.max(reached, start + waited + seconds);
      const run = { lane: words(made.category), made, from: start + waited - skipped, seconds };
      const wait = { lane: "Waiting", made, from: start - skipped, seconds: waited };
      return waited ? (seconds ? [wait, run] : [wait]) : [run];
    });
    const whole = Math.max(reached - skipped, 0.001);
    const percent = (/** @type {number} */ seconds) => `${((100 * seconds) / whole).toFixed(2)}%`;
    return h(
      "section.timeline.panel",
      { "aria-label": "Timeline" },
      [...Map.groupBy(marks, ({ lane }) => lane)].map(([lane, own]) =>
        h(
          "div.lane",
          h("span.caption", lane),
          h(
            "div",
            own.map(({ made, from, seconds }) => {
              const title = `${made.name} ${made.summary}: ${lane === "Waiting" ? "waited for you" : made.status}, ${elapsed(seconds)}`;
              const tone = lane === "Waiting" ? "warn" : STATUS_TONE[made.status];
              return this.#link("a", made.uuid, {
                title,
                tabindex: -1,
                class: tone,
                vars: { from: percent(from), length: percent(seconds) },
              });
            }),
          ),
        ),
      ),
      h(
        "div.axis.caption",
        h("time", clock(timed[0].start)),
        skipped > timed[0].start && h("span", "Pauses are shortened"),
        h("time", clock(reached)),
      ),
    );
  }
}
customElements.define("hub-trace", Trace);

/** @param {number | null} seconds */
const length = (seconds) => (seconds == null ? "N/A" : seconds ? elapsed(seconds) : "0 s");

/** @param {{seconds: number | null}} it @param {number} longest */
const bar = ({ seconds }, longest) =>
  h("i", { vars: { length: `${(100 * (seconds ?? 0)) / longest}%` } });

/** @param {Api.RawTrace} trace */
function rawEvents({ events, total }) {
  if (!events.length) {
    return h(
      "p.muted",
      "This session has no trace events: its steps come from the transcript alone. Hooks add events; see ",
      h("code", "agent-hub hooks install"),
      ".",
    );
  }
  return [
    total > events.length && h("p.muted", `The newest ${events.length} of ${total} events.`),
    h(
      "ol.raw",
      events.map((event) => h("li", h("pre.code", JSON.stringify(event)))),
    ),
  ];
}
