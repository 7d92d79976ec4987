"""Chromium as a phone, which reaches the hub through a proxy."""

import contextlib
import os
import shutil

from playwright.sync_api import expect

from tests.ui.browser import PATIENCE_MS, PHONE, button


class Phone:
    """It has a profile on disk, as Chromium installs no app in a private window."""

    def __init__(self, browser, proxy, **options):
        self.proxy, self.errors = proxy, []
        self.context = browser.browser_type.launch_persistent_context(
            proxy.folder / "profile",
            executable_path=shutil.which("chromium"),
            chromium_sandbox=os.geteuid() != 0,
            args=proxy.chromium_arguments(),
            viewport=PHONE,
            is_mobile=True,
            has_touch=True,
            locale="en-GB",
            **options,
        )
        self.context.set_default_timeout(PATIENCE_MS)
        self.context.on("weberror", lambda it: self.errors.append(it.error.stack))
        self.context.on("console", self._logged)
        self.context.on("response", self._answered)
        self.page = self.context.pages[0]
        self.devtools = self.context.new_cdp_session(self.page)

    def _logged(self, message):
        # A phone is unpaired or cut off in most tests, so a request that fails is no news.
        if message.type == "error" and "Failed to load resource" not in message.text:
            self.errors.append(message.text)

    def _answered(self, response):
        if response.status == 403:
            self.errors.append(f"The page asked for what it may not: {response.url}")

    def pair(self, access="reply"):
        self.page.goto(self.proxy.hub.post("/api/devices/pairings", {"access": access})["url"])
        button(self.page, "Pair this device").tap()
        expect(self.page.get_by_role("heading", name="Agents")).to_be_visible()
        return self.page

    def touch(self, kind, *point):
        points = [dict(zip("xy", point, strict=True))] if point else []
        self.devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})


@contextlib.contextmanager
def phone_at(browser, proxy, **options):
    phone = Phone(browser, proxy, **options)
    with contextlib.closing(phone.context):
        yield phone
    assert not phone.errors
