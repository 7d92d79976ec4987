"""Naming a shell command in a few words: `cd api && uv run pytest -q | tail` is `pytest`."""

import re
import shlex
from pathlib import PurePosixPath

from agent_hub.daemon.core.text import one_line

# A command this short says more than any name for it.
_SHOWN_WHOLE = 48
_READ_AT_MOST = 1000
_OPERATORS = "();|&\n"
_SHELLS = {"bash", "sh", "zsh"}
_SILENT = {"cd", "export", "set", "source", ".", "for", "done", "fi", "}"}
_WRAPPERS = {
    *("env", "exec", "nice", "nohup", "npx", "sudo", "time", "timeout", "uvx", "xargs"),
    *("if", "then", "else", "while", "until", "do", "{", "!"),
}
_RUNNERS = {("uv", "run"), ("poetry", "run"), ("pipenv", "run"), ("bundle", "exec")}
_WITH_VERB = {
    *("git", "gh", "npm", "pnpm", "yarn", "bun", "make", "just", "cargo", "go", "docker"),
    *("pip", "uv", "kubectl", "mvn", "gradle", "gradlew", "dotnet", "swift", "agent-hub"),
}
_CHECKERS = {
    *("pytest", "unittest", "tox", "nox", "mypy", "pyright", "ruff", "flake8", "pylint"),
    *("jest", "vitest", "mocha", "eslint", "tsc", "rspec", "rubocop", "phpunit", "ctest"),
    *("shellcheck", "golangci-lint"),
}
_CHECKING_VERB = re.compile(r"(test|lint|check|typecheck|vet|clippy|verify)s?\b.*")
_VERB = re.compile(r"[a-z][\w:-]*")
_OPTION_OR_SETTING = re.compile(r"-.*|\w+=.*|[\d.]+[smh]?", re.DOTALL)


def name_command(command: str) -> tuple[str, bool]:
    """Return what to call a command, and whether it checks the work: tests, linters, types."""
    pipelines = _first_commands(command)
    if len(pipelines) == 1:
        match pipelines[0]:  # how Codex runs everything
            case [shell, "-c" | "-lc", inner] if PurePosixPath(shell).name in _SHELLS:
                command, pipelines = inner, _first_commands(inner)
    names = list(dict.fromkeys(name for name in map(_name, pipelines) if name and name.strip()))
    checks = list(filter(_is_check, names))
    if not checks and (not names or (len(command) <= _SHOWN_WHOLE and "\n" not in command)):
        return one_line(command, _SHOWN_WHOLE) or "a command", False
    names = checks or names
    return one_line(", ".join(names[:3]) + (" and more" if names[3:] else ""), 80), bool(checks)


def _first_commands(command: str) -> list[list[str]]:
    """Return the words of each pipeline's first command. A here-document ends the reading."""
    text = command[:_READ_AT_MOST].partition("<<")[0].replace("\\\n", " ")
    lexer = shlex.shlex(re.sub(r"\d?>&\d?", " ", text), posix=True, punctuation_chars=_OPERATORS)
    lexer.whitespace, lexer.whitespace_split = " \t\r", True
    commands: list[list[str]] = [[]]
    piped = False
    try:
        for word in lexer:
            if word and not word.strip(_OPERATORS):
                piped = word.strip() == "|"
                commands.append([])
            elif not piped:
                commands[-1].append(word)
    except ValueError:  # a quote was left open, so keep the words before it
        pass
    return [words for words in commands if words]


def _name(words: list[str]) -> str | None:
    while words:
        program = PurePosixPath(words[0]).name or words[0]
        if program in _WRAPPERS or _OPTION_OR_SETTING.fullmatch(words[0]):
            words = words[1:]
        elif (program, *words[1:2]) in _RUNNERS or (
            program.startswith("python") and words[1:2] == ["-m"]
        ):
            words = words[2:]
        elif program in _SILENT:
            return None
        elif program in _WITH_VERB:
            count = 2 if words[1:2] == ["run"] and program in ("npm", "pnpm", "yarn") else 1
            return " ".join([program, *filter(_VERB.fullmatch, words[1 : count + 1])])
        elif (
            len(words) > 1
            and words[1].endswith((".py", ".js", ".sh"))
            and program.startswith(("python", "node", *_SHELLS))
        ):
            return PurePosixPath(words[1]).name
        else:
            return program
    return None


def _is_check(name: str) -> bool:
    program, *verbs = name.split(" ")
    return program in _CHECKERS or bool(verbs and _CHECKING_VERB.fullmatch(verbs[-1]))
