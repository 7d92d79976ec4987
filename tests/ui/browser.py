"""The system's Chromium, and a page whose every complaint is kept for the test to fail on."""

import contextlib
import os
import shutil
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.rig.hub import eventually
from tests.rig.page import build_page

AXE = Path(__file__).parents[2] / "node_modules" / "axe-core" / "axe.min.js"
DESKTOP, PHONE = {"width": 1440, "height": 900}, {"width": 390, "height": 844}
PATIENCE_MS = 45_000
# If this is ever taken for markup, it shows as a console error and as missing text.
MARKUP = "<img src=x onerror=console.error(1)><b>bold</b>"
AXE_RUN = """() => axe.run({ resultTypes: ["violations"] })"""


@contextlib.contextmanager
def chromium():
    program = shutil.which("chromium")
    assert program, "These tests need `chromium` on PATH: run `make system-packages`."
    build_page()
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        # Chromium's sandbox refuses to start as root.
        browser = playwright.chromium.launch(
            executable_path=program, chromium_sandbox=os.geteuid() != 0
        )
        with contextlib.closing(browser):
            yield browser


class Visitor:
    """One browser profile. `complaints` holds console errors, exceptions and foreign requests."""

    def __init__(self, browser, hub, viewport=DESKTOP, **options):
        self.hub, self._heard, self._excused = hub, [], []
        self.context = browser.new_context(viewport=viewport, locale="en-GB", **options)
        self.context.set_default_timeout(PATIENCE_MS)
        if browser.browser_type.name == "chromium":  # Firefox has no such permissions
            self.context.grant_permissions(["clipboard-read", "clipboard-write"])
        self.context.on("console", self._logged)
        self.context.on("weberror", lambda it: self._heard.append(it.error.stack))
        self.context.on("request", self._requested)

    def _logged(self, message):
        if message.type == "error":
            self._heard.append(f"{message.text} {message.location['url']}")

    def _requested(self, request):
        if not request.url.startswith((f"{self.hub.url}/", "data:")):
            self._heard.append(f"A request to another host: {request.url}")

    def open(self, path="/"):
        """Open a new tab by a signed link, as `agent-hub open` does."""
        page = self.context.new_page()
        page.goto(f"{self.hub.url}{path}{'&' if '?' in path else '?'}token={self.hub.token}")
        return page

    def excuse(self, text):
        """Overlook the complaints that a test causes on purpose, whenever they arrive."""
        self._excused.append(text)

    @property
    def complaints(self):
        return [it for it in self._heard if not any(text in it for text in self._excused)]


class Delay:
    """Keeps the daemon's answers to some of a page's requests from it, until `release`."""

    _HOLD = """(pattern) => {
        const [real, gate] = [fetch, Promise.withResolvers()];
        const delay = { asked: 0, answered: 0, release: gate.resolve };
        window.fetch = async (url, options) => {
            if (!new RegExp(pattern).test(`${options.method} ${url}`)) return real(url, options);
            delay.asked++;
            const answer = await real(url, options);
            const body = await answer.json();
            delay.answered++;
            await gate.promise;
            return { ok: answer.ok, status: answer.status, json: () => body };
        };
        return delay;
    }"""

    def __init__(self, page, pattern):
        """`pattern` is searched in a request's method and address."""
        self._delay = page.evaluate_handle(self._HOLD, pattern)

    @property
    def asked(self):
        return self._delay.evaluate("it => it.asked")

    def wait(self):
        eventually(lambda: self._delay.evaluate("it => it.answered"))

    def release(self):
        """On return, the page has taken the answers that were held."""
        self._delay.evaluate("it => { it.release(); return new Promise(go => setTimeout(go)) }")


def _findings(page):
    return [
        f"{rule['id']}: {node['html'][:200]} {node['failureSummary']}"
        for rule in page.evaluate(AXE_RUN)["violations"]
        for node in rule["nodes"][:3]
        if rule["impact"] in ("serious", "critical")
    ]


def check_access(page):
    """Fail on a serious axe-core finding, or on a page that is wider than its window."""
    assert AXE.exists(), "axe-core is missing: run `scripts/check-ui.sh`, which installs it."
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE.read_text())
    # axe-core works in steps, and judges a node that changed between two by a mix of both.
    findings = _findings(page) and _findings(page)
    assert not findings, f"{page.url}\n" + "\n".join(findings)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url


def navigate(page, path):
    """Go to an address without loading the page anew."""
    page.evaluate(
        "path => { history.pushState(null, '', path); dispatchEvent(new Event('popstate')) }", path
    )


def drag(source, target):
    page = source.page
    if page.context.browser.browser_type.name == "chromium":
        source.drag_to(target)
        return
    # Firefox's driver starts a real drag and moves it, but has no way to drop.
    source.hover()
    page.mouse.down()
    box = target.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=10)
    target.dispatch_event("drop")
    page.mouse.up()


def copied(page):
    expect(page.locator("#toast")).to_contain_text("Copied")
    return page.evaluate("navigator.clipboard.readText()")


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def link(within, name):
    return within.get_by_role("link", name=name, exact=True)


def row(page, title):
    return page.get_by_role("article", name=title)


def ask(question, header, *labels, several=False):
    """One question of an AskUserQuestion call."""
    options = [{"label": label, "description": f"Use {label}"} for label in labels]
    return {"question": question, "header": header, "options": options, "multiSelect": several}
