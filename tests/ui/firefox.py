"""The system's Firefox, which Playwright drives through WebDriver BiDi."""

import contextlib
import os
import shutil
import socket
import tempfile

from playwright.sync_api import expect, sync_playwright

from tests.rig.page import build_page
from tests.ui.browser import PATIENCE_MS

_OFF = (
    "network.captive-portal-service.enabled",
    "network.connectivity-service.enabled",
    "network.proxy.allow_bypass",
    "network.proxy.failover_direct",
    "app.normandy.enabled",
    "browser.region.update.enabled",
    "dom.push.connection.enabled",
)
_CLIPBOARD = {"dom.events.testing.asyncClipboard": True}


def _offline(dead_port):
    """Preferences that turn its own requests off, and send any that is left to a closed port."""
    proxy = {"network.proxy.type": 1, "network.trr.mode": 5, "network.dns.disablePrefetch": True}
    for scheme in ("http", "ssl"):
        proxy[f"network.proxy.{scheme}"] = "127.0.0.1"
        proxy[f"network.proxy.{scheme}_port"] = dead_port
    return dict.fromkeys(_OFF, False) | proxy


@contextlib.contextmanager
def firefox():
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    assert program, "These tests need `firefox-esr` on PATH: run `make system-packages`."
    build_page()
    expect.set_options(timeout=PATIENCE_MS)
    with (
        socket.socket() as dead_end,
        tempfile.TemporaryDirectory() as home,
        sync_playwright() as playwright,
    ):
        dead_end.bind(("127.0.0.1", 0))  # it never listens
        browser = playwright.firefox.launch(
            channel="moz-firefox",
            executable_path=program,
            env={"HOME": home, "PATH": os.environ["PATH"], "LANG": "C.UTF-8"},
            firefox_user_prefs=_offline(dead_end.getsockname()[1]) | _CLIPBOARD,
        )
        with contextlib.closing(browser):
            yield browser
