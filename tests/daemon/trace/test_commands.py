import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_hub.daemon.trace.commands import name_command

LONG = "x" * 60


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("pytest", "pytest"),
        ("cd api && CI=1 uv run pytest -q tests/ 2>&1 | tail -5", "pytest"),
        ("timeout 60 .venv/bin/python3 -m pytest -x", "pytest"),
        ("/bin/bash -lc 'cargo test --all'", "cargo test"),
        ("npm ci\nnpm run test:unit", "npm run test:unit"),
        ("ruff check . && mypy", "ruff, mypy"),
        ("make lint", "make lint"),
    ],
)
def test_a_check_goes_by_its_name(command, name):
    assert name_command(command) == (name, True)


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("git status --short", "git status --short"),
        ("pip install pytest", "pip install pytest"),
        ("git checkout main", "git checkout main"),
        ("grep -r 'a; pytest' .", "grep -r 'a; pytest' ."),
        (f"git add -A && git commit -m '{LONG}; pytest'", "git add, git commit"),
        ("cat > notes.md <<'EOF'\npytest\nEOF", "cat"),
        (f"python scripts/build.py --out {LONG}", "build.py"),
        (f"a; b; c; d {LONG}", "a, b, c and more"),
        (f"echo 'never closed {LONG}", "echo"),
        ("", "a command"),
        ("\xa0\n", "a command"),
    ],
)
def test_another_command_is_shown_whole_if_short(command, name):
    assert name_command(command) == (name, False)


@given(st.text() | st.text("ab =-|&;()'\"\\\n<#/."))
def test_any_command_has_a_short_name(command):
    name, _ = name_command(command)
    assert 0 < len(name) <= 80
    assert "\n" not in name
