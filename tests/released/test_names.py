"""Every module path and public name of the last release still imports.

`names.txt` has a line for each released module: its path, and then its public names.
"""

import importlib
import re
import subprocess
import sys
from pathlib import Path

from agent_hub.daemon import compat
from tests.manual import ROOT

MOVES = Path(compat.__file__).with_name("moves.txt").read_text()
RELEASED = [line.split() for line in Path(__file__).with_name("names.txt").read_text().splitlines()]


def test_every_released_name_imports():
    missing = []
    for path, *names in RELEASED:
        if not path.endswith("__main__"):  # importing it would run the command
            module = importlib.import_module(f"agent_hub.{path}")
            missing += [f"{path}:{name}" for name in names if not hasattr(module, name)]
    assert sorted(missing) == sorted(re.findall(r"^# no successor: (\S+)", MOVES, re.M))


def test_an_old_name_is_the_same_object_as_the_new_one_in_every_form_of_import():
    program = """
from agent_hub.watchers import jsonl
import agent_hub.watchers.claude.records
from agent_hub.watchers.claude import hook
from agent_hub.daemon.presence import classify
from agent_hub.daemon.chat import *
from agent_hub.watchers.adapters import Surroundings

from agent_hub.daemon.history import chat
from agent_hub.daemon.presence import rules
from agent_hub.watchers.adapters import AdapterContext
from agent_hub.watchers.agents.claude.hook import translate
from agent_hub.watchers.formats.jsonl import Tail

assert jsonl.Tail is Tail and hook.translate is translate and classify is rules.classify
assert Message is chat.Message and Surroundings is AdapterContext
assert agent_hub.watchers.claude.records.describe_call and not hasattr(jsonl, "nothing")
"""
    done = subprocess.run([sys.executable, "-P", "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_our_own_code_uses_only_the_current_paths():
    moved = re.findall(r"^([\w.]+) ", MOVES, re.M)
    gone = [old for old in moved if not any(ROOT.glob(f"{old.replace('.', '/')}/__init__.py"))]
    used = re.compile(rf"agent_hub\.({'|'.join(map(re.escape, gone))})\b")
    sources = [path for top in ("daemon", "watchers", "api") for path in (ROOT / top).rglob("*.py")]
    assert [str(path) for path in sources if used.search(path.read_text())] == []
