"""Keeps the page's bundle as new as its sources, so that no test sees an old one."""

import fcntl
import filecmp
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
MANIFEST = ROOT / "package.json"
INSTALLED = ROOT / "node_modules" / ".installed"
BUILT = ROOT / "ui" / "dist"
STAMP = ROOT / "build" / "page-built"


def build_page():
    with MANIFEST.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # several test processes may start at once
        if not (INSTALLED.exists() and filecmp.cmp(MANIFEST, INSTALLED, shallow=False)):
            _npm("install", "--no-audit", "--no-fund", "--no-package-lock", "--loglevel=error")
            shutil.copyfile(MANIFEST, INSTALLED)
        sources = (it for it in (ROOT / "ui").rglob("*") if BUILT not in it.parents)
        newest = str(max(it.stat().st_ctime_ns for it in (MANIFEST, *sources) if it != BUILT))
        if not (BUILT.exists() and STAMP.exists() and STAMP.read_text() == newest):
            _npm("run", "--silent", "build")
            STAMP.parent.mkdir(exist_ok=True)
            STAMP.write_text(newest)


def _npm(*arguments):
    assert shutil.which("npm"), "The tests need `npm` on PATH: run `make system-packages`."
    subprocess.run(["npm", *arguments], cwd=ROOT, check=True)
