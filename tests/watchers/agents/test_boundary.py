"""Only an agent's own folder knows that agent, and the folder knows the hub only by its SDK."""

import ast
import importlib
import re
import subprocess
import sys

from agent_hub.watchers import sdk
from agent_hub.watchers.adapters import read_manifests
from agent_hub.watchers.system.home import Home
from tests.manual import ROOT

AGENTS = ROOT / "watchers" / "agents"
FOLDERS = sorted(path.parent for path in AGENTS.glob("*/adapter.yaml"))
# The makers' names, with which their variables start.
MAKERS = ("anthropic", "openai")


def code_words(path):
    """Give each line number with its names and strings. Comments may give examples."""
    text = path.read_text()
    if path.suffix != ".py":
        bare = re.sub(
            r"/\*.*?\*/|(?<!\S)//[^\n]*", lambda m: "\n" * m[0].count("\n"), text, flags=re.S
        )
        return list(enumerate(bare.splitlines(), 1))
    nodes = list(ast.walk(ast.parse(text)))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    return [
        (node.lineno, value)
        for node in nodes
        if hasattr(node, "lineno") and node not in docstrings
        for _, value in ast.iter_fields(node)
        if isinstance(value, str)
    ]


def particulars(tmp_path):
    """Match the agents' names anywhere, and their tools, keys and hook events as whole words."""
    manifests = [each for each in read_manifests(Home(tmp_path)) if each.agent]
    names = [*MAKERS, *(each.id for each in manifests)]
    words = set()
    for each in manifests:
        words |= {*each.tools, *each.session_variables, *each.mcp_session_keys}
        words |= set(filter(None, (each.home_variable, each.mcp_call_key)))
    words = {word for word in words if not word.startswith("XDG_")}  # every program has these
    for hook in AGENTS.glob("*/hook.py"):
        module = importlib.import_module(f"agent_hub.watchers.agents.{hook.parent.name}.hook")
        words |= set(getattr(module, "KINDS", ()))
    # One plain word, such as `Read` or `Stop`, is also English. `sessionId` is also the page's own.
    compound = [w for w in words - {"sessionId"} if re.search(r"[a-z][A-Z]|_", w) or w == "Bash"]
    any_name, any_word = "|".join(names), "|".join(map(re.escape, compound))
    return re.compile(rf"(?i:(?<![a-z])(?:{any_name})(?![a-z]))|\b(?:{any_word})\b")


def test_nothing_outside_an_agents_folder_names_that_agent(tmp_path):
    pattern = particulars(tmp_path)
    planted = tmp_path / "planted.py"
    planted.write_text(
        '"""Claude."""\nA = "PreToolUse"  # Codex\nB = f"{A} CODEX_HOME"\ncodex_id = 1'
    )
    assert sorted(line for line, text in code_words(planted) if pattern.search(text)) == [2, 3, 4]

    sources = [
        path
        for top in ("api", "daemon", "watchers", "ui")
        for path in (ROOT / top).rglob("*")
        if path.suffix in (".py", ".ts", ".tsx", ".css", ".md", ".sql")
        and not any(map(path.is_relative_to, [*FOLDERS, ROOT / "ui" / "dist"]))
        and not path.name.endswith(".d.ts")
    ]
    assert [
        f"{path.relative_to(ROOT)}:{line}: {found[0]}"
        for path in sources
        for line, text in code_words(path)
        if (found := pattern.search(text))
    ] == []


def test_an_adapter_uses_only_the_sdk_and_the_light_modules():
    samples = (ROOT / "tests" / "samples" / "adapters").iterdir()
    strays = []
    for folder in (*FOLDERS, *samples):
        allowed = (sdk.__name__, f"agent_hub.watchers.agents.{folder.name}", *sdk.LIGHT_MODULES)
        for path in folder.rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text())):
                if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("agent_hub"):
                    strays += [
                        f"{path.relative_to(ROOT)}: {node.module}.{alias.name}"
                        for alias in node.names
                        if not f"{node.module}.{alias.name}".startswith(allowed)
                        # To stay light, a built-in reader may import an SDK name at its source.
                        and not (folder in FOLDERS and alias.name in sdk.__all__)
                    ]
    assert strays == []


def test_hooks_and_digests_load_nothing_heavy():
    light = [*AGENTS.glob("*/*hook.py"), *AGENTS.glob("*/digest.py")]
    modules = ", ".join(f"agent_hub.watchers.agents.{p.parent.name}.{p.stem}" for p in light)
    program = f"import sys, {modules}; print(*{{'pydantic', 'psutil'}} & sys.modules.keys())"
    done = subprocess.run([sys.executable, "-P", "-c", program], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("\n", "")
