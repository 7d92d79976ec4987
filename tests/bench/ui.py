"""The page's speed, in the system's Chromium: `python -m tests.bench.ui`.

Each time runs to the end of the first frame that shows the result, by the page's own clock.
"""

import contextlib
import statistics
import sys
import time

from tests.bench.measure import percentile, report, scratch_hub
from tests.rig.hub import eventually
from tests.rig.stand_ins import StandIn
from tests.rig.transcripts import Script
from tests.ui.browser import DESKTOP, chromium

AGENTS, MESSAGES, RUNS = 12, 10_000, 9

# shown(selector, count) resolves with the epoch milliseconds at which that many have been drawn.
PROBE = """
window.shown = (selector, count = 1) => new Promise((resolve) => {
    const check = () => {
        if (document.querySelectorAll(selector).length < count) return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve(Date.now())));
    };
    const observer = new MutationObserver(check);
    observer.observe(document, {childList: true, subtree: true, attributes: true});
    check();
});
const loading = location.pathname === "/" ? shown(".row", %d) : shown(".reply pre span");
window.loaded = loading.then(() => performance.now());
"""
SCROLL = """async (frames) => {
    const scroller = document.querySelector(".scroller"), gaps = [];
    let before = await new Promise(requestAnimationFrame), stuck = 0;
    while (gaps.length < frames) {
        stuck += scroller.scrollTop === 0;
        scroller.scrollBy(0, -100);
        const now = await new Promise(requestAnimationFrame);
        gaps.push(now - before);
        before = now;
    }
    return {gaps, stuck, nodes: document.querySelectorAll("*").length};
}"""


def long_transcript(hub):
    transcript = Script.under(hub.claude_dir, str(hub.project))
    for n in range(MESSAGES // 4):
        transcript.prompt(f"Look at part {n} of the parser, and tell me what is slow.")
        transcript.call("Bash", {"command": f"pytest tests/test_{n}.py"}, f"call{n}")
        transcript.result("ok\n" * 40, f"call{n}")
        code = f"```python\ndef part_{n}(text):\n    return text.split()[{n}]\n```"
        transcript.reply(f"Part {n} **splits twice**:\n\n- in `read`\n- in `parse`\n\n{code}")
    return transcript


def blank_tab(browser):
    """A tab in a new profile: an empty cache, no worker, and nothing listening to its requests."""
    page = browser.new_page(viewport=DESKTOP)
    page.add_init_script(PROBE % AGENTS)
    time.sleep(1)  # the browser's own work on a new profile is not the page's
    return page


def load_ms(page, hub, path="/"):
    page.goto(f"{hub.url}{path}?token={hub.token}")
    return page.evaluate("loaded")


def cold_ms(browser, hub, path="/"):
    with contextlib.closing(blank_tab(browser)) as page:
        return load_ms(page, hub, path)


def change_ms(page, agent, status, selector):
    page.evaluate("selector => void (window.changed = shown(selector))", selector)
    written = time.time() * 1000
    agent.status(status, "permission prompt" if status == "waiting" else None)
    return page.evaluate("changed") - written


def open_ms(page, chat):
    """Go from Home to a chat by a link, in a page that has been open for a while."""
    page.reload()
    page.evaluate("loaded")
    return page.evaluate(
        """async (href) => {
            const [start, done] = [Date.now(), shown(".reply pre span")];
            Object.assign(document.querySelector(".brand"), {href}).click();
            const took = (await done) - start;
            history.replaceState(null, "", "/");
            return took;
        }""",
        chat,
    )


def measure(browser, hub, agents, chat):
    def median(action):
        return statistics.median(action() for _ in range(RUNS))

    yield report("Home usable, cold cache", median(lambda: cold_ms(browser, hub)), "ms", 300)
    page = blank_tab(browser)
    yield report("Home usable, warm cache", median(lambda: load_ms(page, hub)), "ms", 300)

    changes = []
    for _ in range(20):
        changes.append(change_ms(page, agents[0], "waiting", ".row.is-waiting"))
        changes.append(change_ms(page, agents[0], "busy", ".rows:not(:has(.is-waiting.row))"))
    yield report("File write to screen, median", statistics.median(changes), "ms", 100)
    yield report("File write to screen, 95th percentile", percentile(changes, 0.95), "ms", 100)

    yield report(
        f"{MESSAGES:,} messages open, renderer not running", open_ms(page, chat), "ms", 300
    )
    yield report(f"{MESSAGES:,} messages open", median(lambda: open_ms(page, chat)), "ms", 300)
    cold = median(lambda: cold_ms(browser, hub, chat))
    yield report(f"{MESSAGES:,} messages open, from an address, cold cache", cold, "ms", 300)

    scroll = page.evaluate(SCROLL, 600)
    yield report("Frame at 6,000 px/s, 95th percentile", percentile(scroll["gaps"], 0.95), "ms", 34)
    yield report("Frames that waited for messages, of 600", scroll["stuck"], "")
    yield report("Elements in the page afterwards", scroll["nodes"], "")


def main():
    with scratch_hub() as hub, chromium() as browser:
        transcript = long_transcript(hub)
        agents = [StandIn(hub).status("busy") for _ in range(AGENTS)]
        try:
            hub.start()
            eventually(lambda: hub.get("/api/cognition/chats")["total"])
            hub.wait_indexed()
            return all(list(measure(browser, hub, agents, f"/chats/{transcript.sdk_uuid}")))
        finally:
            for agent in agents:
                agent.kill()


if __name__ == "__main__":
    sys.exit(not main())
