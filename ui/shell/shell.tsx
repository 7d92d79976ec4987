// The shell: header, page, live bar, and the dialogs that open over any page.

import { signal, useSignalEffect } from "@preact/signals";
import type { ComponentType } from "preact";
import { ArchiveNotice } from "../archive/notice";
import { BoardPage } from "../board/page";
import { query } from "../core/api";
import { now } from "../core/format";
import { useInterval } from "../core/hooks";
import { MODIFIER, type Shortcut, useKeys } from "../core/keys";
import { go, here, param, segments } from "../core/router";
import { store } from "../core/store";
import { DevicesDialog } from "../devices/dialog";
import { PairPage } from "../devices/pair";
import { atDesk, away } from "../devices/viewer";
import { ChangesView } from "../git/changes";
import { ChatsPage } from "../history/page";
import { MachineList } from "../machines/list";
import { Command, Empty, IconButton, Loading } from "../parts/feedback";
import { Icon, type IconName } from "../parts/icons";
import { OfflineBanner } from "../parts/offline";
import { ticks } from "../presence/agent";
import { Detail } from "../presence/detail";
import { HomePage, nextInNeed } from "../presence/home";
import { LiveBar } from "../presence/live-bar";
import { UsagePage } from "../usage/page";
import { Help } from "./help";
import { Palette } from "./palette";
import { showInTab } from "./tab";
import { switchTheme } from "./theme";
import { Toast } from "./toast";

const PAGES: { path: string; label: string; key: string; icon: IconName; Page: ComponentType }[] = [
  { path: "", label: "Home", key: "h", icon: "pulse", Page: HomePage },
  { path: "chats", label: "Chats", key: "c", icon: "chat", Page: ChatsPage },
  { path: "board", label: "Board", key: "b", icon: "board", Page: BoardPage },
  { path: "usage", label: "Usage", key: "u", icon: "chart", Page: UsagePage },
];
const FINISHED_MS = 60_000;

const dialog = signal<"palette" | "help" | "devices">();
const closeDialog = () => void (dialog.value = undefined);
const currentPage = () => PAGES.find((it) => it.path === (segments()[0] ?? ""));
const find = (selector: string) => document.querySelector<HTMLElement>(selector);
const showDevices = () => void (dialog.value = "devices");

const DESK_KEYS: Shortcut[] = [
  {
    keys: ["c"],
    does: "New task",
    command: true,
    opensForm: true,
    run: () => go(`/board/new${query({ project: param("project") })}`),
  },
  { keys: ["g n"], does: "New chat", command: true, opensForm: true, run: () => go("/chats/new") },
  { keys: ["g d"], does: "Pair or revoke a device", command: true, run: showDevices },
];

export function Shell() {
  useInterval(1000, () => store.status.value === "live" && (ticks.value = now()));
  useInterval(FINISHED_MS, () => store.status.value === "live" && store.finished.load());
  useSignalEffect(() => {
    const [path, id] = segments();
    const inChat = path === "chats" && id && id !== "new";
    const subject = inChat ? store.subject.value : path && currentPage()?.label;
    showInTab(subject ?? "", store.inNeed.value.length, store.stale.value);
    document.body.classList.toggle("stale", store.stale.value);
  });
  useKeys("Everywhere", [
    ...PAGES.map(({ path, label, key }) => ({
      keys: [`g ${key}`],
      does: `Go to ${label}`,
      command: true,
      run: () => go(`/${path}`),
    })),
    { keys: ["n"], does: "Next agent that needs you", command: true, run: nextInNeed },
    ...(atDesk() ? DESK_KEYS : []),
    {
      keys: ["g m"],
      does: "Show the machines",
      command: true,
      run: () => go(here({ machines: 1 })),
    },
    { keys: ["/"], does: "Filter or search", run: () => find("main [type=search]")?.focus() },
    { keys: [`${MODIFIER}+K`], does: "Open the palette", run: () => (dialog.value = "palette") },
    { keys: ["g t"], does: "Switch between light and dark", command: true, run: switchTheme },
    { keys: ["?"], does: "Show the keys", command: true, run: () => (dialog.value = "help") },
  ]);

  const locked = store.status.value === "unauthorized" && !store.ready.value;
  if (away && (locked || segments()[0] === "pair")) return <PairPage />;
  if (locked) return <Locked />;
  const page = currentPage();
  return (
    <>
      <button class="skip button" onClick={() => find("main")?.focus()}>
        Skip to the page
      </button>
      <Header />
      <main tabIndex={-1}>
        {!page ? (
          <NotFound />
        ) : store.ready.value ? (
          <page.Page />
        ) : (
          !store.stale.value && <Loading />
        )}
      </main>
      <footer class="bottom">
        <LiveBar />
        <Indexing />
      </footer>
      <ArchiveNotice />
      <OfflineBanner />
      {param("session") && <Detail sessionId={param("session")} />}
      {param("changes") && <ChangesView key={param("changes")} sessionId={param("changes")} />}
      {param("machines") && <MachineList />}
      {dialog.value === "palette" && <Palette close={closeDialog} />}
      {dialog.value === "help" && <Help close={closeDialog} />}
      {dialog.value === "devices" && <DevicesDialog close={closeDialog} />}
      <Toast />
    </>
  );
}

function Header() {
  const inNeed = store.inNeed.value.length;
  return (
    <header class="top">
      <a class="brand" href="/">
        <img src="/static/icon.svg" alt="Agent Hub" width={22} height={22} />
        <span class="wide-only" aria-hidden>
          Agent Hub
        </span>
      </a>
      <nav aria-label="Pages">
        {PAGES.map((it) => (
          <a href={`/${it.path}`} aria-current={it === currentPage() ? "page" : undefined}>
            <Icon name={it.icon} />
            {it.label}
          </a>
        ))}
        {inNeed > 0 && (
          <button class="in-need" title="Go to the next one (n)" onClick={nextInNeed}>
            <span class="count">{inNeed}</span>
            <span class="wide-only">{inNeed === 1 ? "needs you" : "need you"}</span>
          </button>
        )}
      </nav>
      <button class="find" title="Search or jump to" onClick={() => (dialog.value = "palette")}>
        <Icon name="search" />
        <span class="grow wide-only">Search or jump to</span>
        <kbd class="wide-only">{MODIFIER} K</kbd>
      </button>
      <IconButton icon="theme" label="Switch between light and dark" onClick={switchTheme} />
      <span class="wide-only">
        {atDesk() && <IconButton icon="phone" label="Devices" onClick={showDevices} />}
        <IconButton icon="help" label="Show the keys" onClick={() => (dialog.value = "help")} />
      </span>
    </header>
  );
}

function Indexing() {
  const indexing = store.indexing.value;
  return (
    indexing && (
      <label class="line">
        Indexing
        <progress max={indexing.total} value={indexing.done} />
        <span class="wide-only">
          {indexing.done} of {indexing.total}
        </span>
      </label>
    )
  );
}

const Locked = () => (
  <main class="locked">
    <Empty icon="terminal" title="Sign in from your terminal">
      <p>
        This page shows your agents' conversations, so it opens only from a private link. This
        command opens it:
      </p>
      <Command text="agent-hub open" />
    </Empty>
    <Toast />
  </main>
);

const NotFound = () => (
  <Empty icon="search" title="There is no such page">
    <a class="link" href="/">
      Go to Home
    </a>
  </Empty>
);
