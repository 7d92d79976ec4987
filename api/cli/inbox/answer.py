"""`agent-hub answer`: the inbox in a terminal."""

import json
import sys
import termios
import textwrap
import time

import click

from agent_hub.api.cli.completion import requests
from agent_hub.api.cli.machines.wording import other_machines, unreachable, warn_of_lost
from agent_hub.api.cli.options import json_option
from agent_hub.api.cli.output import print_json, print_table, say
from agent_hub.api.cli.presence.wording import NAME_HEADERS, is_current, name_cells, names
from agent_hub.api.client import Client, segment
from agent_hub.daemon.core.errors import Conflict, Invalid, NotFound
from agent_hub.daemon.core.text import duration
from agent_hub.watchers.formats.fields import Json

# If the intended request has just closed, a shorter prefix of its id could match the next one.
_MIN_PREFIX = 4
_HOW_TO_END = "End with a line that holds only a full stop."


@click.command("answer")
@click.argument("id", required=False, shell_complete=requests)
@click.argument("answers", nargs=-1)
@click.option("--allow", is_flag=True, help="Allow the call, or approve the plan.")
@click.option("--always", is_flag=True, help="Allow it, and add the rule that the agent offers.")
@click.option("--deny", is_flag=True, help="Refuse it.")
@click.option("-m", "--message", help="With --deny: tell the agent why.")
@click.option("--text", "literal", is_flag=True, help="Take numbers as text, not as choices.")
@json_option
def command(
    id: str | None,
    answers: tuple[str, ...],
    allow: bool,
    always: bool,
    deny: bool,
    message: str | None,
    literal: bool,
    as_json: bool,
) -> None:
    """List what agents ask, show one request in full, or answer it.

    ID is a request's id, or the start of one. Give one of ANSWERS for each of its questions: a
    choice's label or number, several numbers with commas, or your own text.
    """
    decided = allow or always or deny or bool(answers)
    if always and (deny or answers):
        raise click.UsageError("--always goes with neither --deny nor answers.")
    if deny and (allow or answers):
        raise click.UsageError("--deny goes with neither --allow nor answers.")
    if message and not deny:
        raise click.UsageError(
            "--message goes with --deny, as the agent takes no note with an approval."
        )
    client = Client()
    questions = client.get("/api/questions")["questions"]
    if id is None:
        if decided:
            raise click.UsageError("Name the request. `agent-hub answer` lists them.")
        return print_json({"questions": questions}) if as_json else _list(client, questions)
    question = _find(questions, id)
    if decided:
        if len(id) < _MIN_PREFIX:
            raise Invalid(f"To answer, give at least {_MIN_PREFIX} characters of the request's id.")
        reply = {"allow": False, "message": message} if deny else _yes(question, answers, literal)
        if always and question["answerable"]:
            _confirm_rule(question, as_json)
            reply["always"] = True
    elif as_json:
        return print_json(question)
    else:
        agent = client.get(f"/api/sessions/{segment(question['session_id'])}")
        _show(question, agent)
        if not question["answerable"]:
            return _point_to_terminal(question, agent)
        if question["always"]:
            say(f"\n`agent-hub answer {question['id'][:8]} --always` would also add this:")
            say(textwrap.indent(question["always"], "    "))
        if not sys.stdin.isatty():
            return None
        reply = _interview(question, literal)
    closed = client.post(f"/api/questions/{segment(question['id'])}", reply)
    verb = "Answered" if reply.get("answers") else closed["state"].capitalize()
    return print_json(closed) if as_json else say(f"{verb}: {closed['summary']}")


def _find(questions: list[Json], prefix: str) -> Json:
    found = [question for question in questions if prefix and question["id"].startswith(prefix)]
    if not found:
        raise NotFound(f"No open request has the id {prefix}. It may have been answered already.")
    if len(found) > 1:
        raise Conflict(f"Several requests have an id that starts with {prefix}.")
    return found[0]


def _list(client: Client, questions: list[Json]) -> None:
    machines = other_machines(client)
    warn_of_lost(machines)
    agents = {each["session_id"]: each for each in client.get("/api/sessions/active")["sessions"]}
    asking = {question["session_id"] for question in questions}
    in_dialog = [
        agent
        for id, agent in agents.items()
        if agent["waiting_for"] == "dialog" and id not in asking and is_current(agent)
    ]
    if questions:
        _print_requests(questions, agents, machines=bool(machines))
    elif not in_dialog:
        say("Nothing waits for you.")
    for agent in in_dialog:
        say(f"{names(agent)} shows a dialog, which can be closed only in its terminal.")
        if agent["terminal"]:
            say(f"To go there: agent-hub jump {agent['session_id']}")


def _print_requests(questions: list[Json], agents: dict[str, Json], *, machines: bool) -> None:
    rows = (
        (
            question["id"][:8],
            question["session_id"],
            *([question["machine"]] if machines else []),
            (agent.get("project") or "").rpartition("/")[2] or None,
            *name_cells(agent),
            duration(time.time() - question["asked_at"]),
            _where_to_answer(question, agent),
            question["summary"],
        )
        for question in questions
        for agent in [agents.get(question["session_id"], {})]
    )
    place = ("MACHINE", "PROJECT") if machines else ("PROJECT",)
    headers = ("ID", "SESSION", *place, *NAME_HEADERS, "WAITING", "ANSWER", "REQUEST")
    print_table(headers, rows)


def _where_to_answer(question: Json, agent: Json) -> str:
    if not is_current(agent):
        return unreachable(agent)
    return "here" if question["answerable"] else "terminal"


def _show(question: Json, agent: Json) -> None:
    say(f"{names(agent)} asks: {question['summary']}\n")
    for ask in question["asks"]:
        say(ask["question"] + (" (one or more)" if ask["multi_select"] else ""))
        for number, choice in enumerate(ask["choices"], 1):
            say(f"  {number}. " + ": ".join(filter(None, (choice["label"], choice["description"]))))
            for line in (choice["preview"] or "").splitlines():
                say(f"       {line}")
    if question["plan"]:
        say(question["plan"])
    if not question["asks"]:
        for name, value in question["tool_input"].items():
            if question["plan"] and value == question["plan"]:
                continue  # the rest of a plan's input may ask for permissions too
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            # Indented, so that no line of a value can pass for another field.
            say(f"{name}: {text}".replace("\n", "\n    "))


def _confirm_rule(question: Json, as_json: bool) -> None:
    """Show the rule before it is added. Only a terminal is asked."""
    if not question["always"]:
        raise Invalid("The agent offers no rule for this request. Allow it once with --allow.")
    say(f"Besides allowing {question['summary']}, this will:", err=as_json)
    say(textwrap.indent(question["always"], "    "), err=as_json)
    if sys.stdin.isatty() and not as_json:
        termios.tcflush(sys.stdin, termios.TCIFLUSH)
        click.confirm("Go ahead?", default=None, abort=True)


def _point_to_terminal(question: Json, agent: Json) -> None:
    say(f"\n{question['why_not']}")
    if not is_current(agent):
        return
    if agent["terminal"]:
        say(f"To go there: agent-hub jump {agent['session_id']}")
    elif agent["cwd"]:
        say(f"It runs in {agent['cwd']}.")


def _interview(question: Json, literal: bool) -> Json:
    """Ask for the answer. Only a choice, or a yes or a no on a line of its own, decides."""
    # What was typed before the request was shown can't have been meant for it.
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    say()
    if not (asks := question["asks"]):
        if click.confirm("Allow it?", default=None):
            return {"allow": True}
        say(f"Say why not, if you like. {_HOW_TO_END}")
        return {"allow": False, "message": _read_text()}
    typed, own_words = [], False
    for number, ask in enumerate(asks, 1):
        text = click.prompt(f"Answer {number}" if len(asks) > 1 else "Answer")
        labels = {choice["label"] for choice in ask["choices"]}
        if literal or not labels.issuperset(_choices(ask, text)):
            say(f"This is an answer in your own words. {_HOW_TO_END}")
            text, own_words = _read_text(text), True
        typed.append(text)
    if own_words:
        click.confirm("Send it?", default=None, abort=True)
    return _yes(question, tuple(typed), literal)


def _read_text(*start: str) -> str:
    lines = list(start)
    while (line := click.prompt("", "", show_default=False, prompt_suffix=">")) != ".":
        lines.append(line)
    return "\n".join(lines).strip("\n")


def _yes(question: Json, typed: tuple[str, ...], literal: bool) -> Json:
    asks = question["asks"]
    if question["answerable"] and len(typed) != len(asks):
        if not asks:
            raise Invalid("This request takes --allow or --deny, and no other answer.")
        raise Invalid(f"This request takes {len(asks)} answers, one a question, not {len(typed)}.")
    answers = {
        ask["question"]: [text] if literal else _choices(ask, text)
        for ask, text in zip(asks, typed, strict=False)
    }
    return {"allow": True, "answers": answers}


def _choices(ask: Json, text: str) -> list[str]:
    """Read numbers as choices. A label wins, as it may itself be a number."""
    labels = [choice["label"] for choice in ask["choices"]]
    numbered = {str(number): label for number, label in enumerate(labels, 1)}
    parts = [part.strip() for part in text.split(",")]
    if all(part in labels or part in numbered for part in parts) and text not in labels:
        return [part if part in labels else numbered[part] for part in parts]
    return [text]
