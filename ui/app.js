// The shell: header, page, live bar, and the dialogs that open over any page.

import { query } from "./core/api.js";
import { View, h } from "./core/dom.js";
import { MODIFIER, bind, step } from "./core/keys.js";
import { go, links, onRoute, param, segments } from "./core/router.js";
import { store } from "./core/store.js";
import { preferences } from "./core/stored.js";
import "./pages/board/board.js";
import "./pages/chats/chats.js";
import { Home } from "./pages/home.js";
import { tick } from "./parts/agent.js";
import { command, empty, iconButton, loading } from "./parts/feedback.js";
import { icon } from "./parts/icons.js";
import "./shell/detail.js";
import { help } from "./shell/help.js";
import "./shell/live-bar.js";
import "./shell/palette.js";
import { showInTab } from "./shell/tab.js";

/** @type {{path: string, label: string, key: string, icon: import("./parts/icons.js").IconName, tag: string}[]} */
const PAGES = [
  { path: "", label: "Home", key: "h", icon: "pulse", tag: "hub-home" },
  { path: "chats", label: "Chats", key: "c", icon: "chat", tag: "hub-chats" },
  { path: "board", label: "Board", key: "b", icon: "board", tag: "hub-board" },
];
const FINISHED_MS = 60_000;

class App extends View {
  /** @type {"palette" | "help" | undefined} */
  #dialog;

  start() {
    const { signal } = this;
    onRoute(this.update, signal);
    for (const kind of /** @type {const} */ (["agents", "status", "indexing", "subject"]))
      store.on(kind, this.update, signal);
    this.every(1000, () => store.status === "live" && tick());
    this.every(FINISHED_MS, () => store.status === "live" && store.finished.load());
    bind(this, "Everywhere", [
      ...PAGES.map(({ path, label, key }) => ({
        keys: [`g ${key}`],
        does: `Go to ${label}`,
        command: true,
        run: () => go(`/${path}`),
      })),
      { keys: ["n"], does: "Next agent that needs you", command: true, run: nextInNeed },
      {
        keys: ["c"],
        does: "New task",
        command: true,
        run: () => go(`/board/new${query({ project: param("project") })}`),
      },
      { keys: ["g n"], does: "New chat", command: true, run: () => go("/chats/new") },
      {
        keys: ["/"],
        does: "Filter or search",
        run: () => this.find("main [type=search]")?.focus(),
      },
      {
        keys: [`${MODIFIER}+K`],
        does: "Open the palette",
        run: () => this.#show(this.#dialog ? undefined : "palette"),
      },
      { keys: ["g t"], does: "Switch between light and dark", command: true, run: switchTheme },
      { keys: ["?"], does: "Show the keys", command: true, run: () => this.#show("help") },
    ]);
    addEventListener("storage", () => applyTheme(preferences.get("theme")), { signal });
  }

  /** @param {"palette" | "help" | undefined} dialog */
  #show(dialog) {
    this.#dialog = dialog;
    this.draw();
  }

  #hide = () => this.#show(undefined);

  render() {
    const [path = "", id] = segments();
    const page = PAGES.find((it) => it.path === path);
    const inNeed = store.sorted().filter(({ group }) => group === "needs_you");
    const stale = store.status === "lost" || store.status === "unauthorized";
    const subject = path === "chats" && id && id !== "new" ? store.subject : path && page?.label;
    showInTab({ subject: subject ?? "", inNeed, stale });
    document.body.classList.toggle("stale", stale);
    if (store.status === "unauthorized" && !store.ready) return h("main.locked", locked());
    return [
      h("button.skip.button", { onclick: () => this.find("main")?.focus() }, "Skip to the page"),
      h(
        "header.top",
        h(
          "a.brand",
          { href: "/" },
          h("img", { src: "/static/icon.svg", alt: "Agent Hub", width: 22, height: 22 }),
          h("span.wide-only", { "aria-hidden": true }, "Agent Hub"),
        ),
        h(
          "nav",
          { "aria-label": "Pages" },
          PAGES.map((it) =>
            h(
              "a",
              { href: `/${it.path}`, "aria-current": it === page ? "page" : null },
              icon(it.icon),
              it.label,
            ),
          ),
          inNeed.length > 0 &&
            h(
              "button.in-need",
              { title: "Go to the next one (n)", onclick: nextInNeed },
              h("span.count", inNeed.length),
              h("span.wide-only", inNeed.length === 1 ? "needs you" : "need you"),
            ),
        ),
        h(
          "button.find",
          { title: "Search or jump to", onclick: () => this.#show("palette") },
          icon("search"),
          h("span.grow.wide-only", "Search or jump to"),
          h("kbd.wide-only", `${MODIFIER} K`),
        ),
        iconButton("theme", "Switch between light and dark", switchTheme),
        h(
          "span.wide-only",
          iconButton("help", "Show the keys", () => this.#show("help")),
        ),
      ),
      h(
        "main",
        { tabindex: -1 },
        !page ? notFound() : store.ready ? h(page.tag) : !stale && loading(),
      ),
      h(
        "footer.bottom",
        h("hub-live-bar"),
        store.indexing &&
          h(
            "label.line",
            "Indexing",
            h("progress", { max: store.indexing.total, value: store.indexing.done }),
            h("span.wide-only", `${store.indexing.done} of ${store.indexing.total}`),
          ),
      ),
      stale && banner(),
      param("session") && h("hub-detail", { props: { sessionId: param("session") } }),
      this.#dialog === "palette" && h("hub-palette", { props: { close: this.#hide } }),
      this.#dialog === "help" && h("hub-help", help(this.#hide)),
    ];
  }
}

/** On Home, focus its row; anywhere else, open its detail. */
function nextInNeed() {
  const home = document.querySelector("hub-home");
  if (home instanceof Home) home.settle();
  const rows = [...document.querySelectorAll("article")].filter((row) =>
    row.matches(".row.needs_you"),
  );
  const at = rows.findIndex((row) => row.contains(document.activeElement));
  const first = store.sorted().find(({ group }) => group === "needs_you");
  if (rows.length) step([rows[(at + 1) % rows.length]], 0);
  else if (first) go(links.agent(first.session_id));
}

/** @param {string | null} theme */
function applyTheme(theme) {
  if (theme) document.documentElement.dataset.theme = theme;
  else delete document.documentElement.dataset.theme;
}

/** Switching back to the system's theme also means following it again. */
function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (document.documentElement.dataset.theme ?? system) === "dark" ? "light" : "dark";
  preferences.set("theme", next === system ? null : next);
  applyTheme(preferences.get("theme"));
}

function banner() {
  const advice =
    store.status === "unauthorized"
      ? ["This browser is no longer signed in. Run", h("code", "agent-hub open"), "for a new link."]
      : [
          h("b", "The daemon is not answering, so this page is out of date."),
          "It reconnects by itself once",
          h("code", "agent-hub serve"),
          "runs.",
        ];
  return h("div.banner", { role: "alert" }, icon("warning"), advice);
}

function locked() {
  return empty(
    "terminal",
    "Sign in from your terminal",
    h(
      "p",
      "This page shows your agents' conversations, so it opens only from a private link. This command opens it:",
    ),
    command("agent-hub open"),
  );
}

function notFound() {
  return empty("search", "There is no such page", h("a.link", { href: "/" }, "Go to Home"));
}

store.connect();
customElements.define("hub-app", App);
