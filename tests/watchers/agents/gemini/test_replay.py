import random

import pytest

from agent_hub.daemon.history.digest import Transcript
from agent_hub.daemon.presence.evidence import Doing
from agent_hub.watchers.agents.gemini.digest import digest
from agent_hub.watchers.agents.gemini.presence import GeminiTurn, is_gemini
from agent_hub.watchers.agents.gemini.replay import Replay
from agent_hub.watchers.formats.jsonl import Tail
from tests.rig.gemini_logs import SESSION, Log, call, message, prompt, reply


@pytest.fixture
def log(tmp_path):
    return Log(tmp_path, tmp_path / "tides")


def shown(log):
    entries = Replay().read(str(log.path), Tail()).entries()
    return [(entry.id, entry.text) for entry in entries if not entry.rewound]


class Index:
    """Keeps what the steps of a digest give, as the hub's index does."""

    def __init__(self, log):
        self._transcript, self._state = Transcript(str(log.path), SESSION), None
        self.passages, self.usage, self.resets = [], {}, 0

    def step(self, budget=1 << 20):
        while True:
            found = digest(self._transcript, self._state, budget)
            if found.reset:
                self.passages, self.usage, self.resets = [], {}, self.resets + 1
            self._state, self.facts = found.state, found.facts
            self.passages += [(each.uuid, each.kind, each.text) for each in found.passages]
            self.usage |= {each.reply_id: each.output_tokens for each in found.usage}
            if not found.more:
                return sorted(self.passages), self.usage, self.facts


def a_turn(name):
    """Give the lines of a turn with one call, and the messages that they leave."""
    command = {"command": f"echo {name}"}
    asking = reply(f"{name}c", "Looking.")
    done = call(name, "run_shell_command", command, "success", output="ok")
    lines = [
        prompt(f"{name}p", f"ask {name}"),
        asking,
        asking | {"toolCalls": [call(name, "run_shell_command", command)]},
        asking | {"toolCalls": [done]},
        message(f"{name}f", "user", done["result"]),
        reply(f"{name}r", f"answer {name}"),
        {"$set": {"lastUpdated": "2026-01-01T00:00:00Z"}},
    ]
    left = {"p": f"ask {name}", "c": "Looking.", "c-results": "", "r": f"answer {name}"}
    return lines, {f"{name}{end}": text for end, text in left.items()}


@pytest.mark.parametrize("seed", range(12))
def test_any_log_replays_to_its_model_and_is_indexed_alike_in_steps(log, seed):
    chance, model, index = random.Random(seed), {}, Index(log)
    for number in range(25):
        lines, left = a_turn(f"t{number}")
        model |= left
        target = chance.choice([name[:-1] for name in model if name.endswith("p")])
        match chance.choice(["none", "edit", "replace", "remove", "rewind", "cancel", "strange"]):
            case "edit" if f"{target}r" in model:
                model[f"{target}r"] = text = chance.choice([model[f"{target}r"], f"edit {number}"])
                lines.append({"$patch": {"updates": [{"id": f"{target}r", "content": text}]}})
            case "replace":
                model[f"t{number}r"] = "second thoughts"
                lines.append(reply(f"t{number}r", "second thoughts"))
            case "remove":
                model.pop(f"{target}r", None)
                lines.append({"$patch": {"removeIds": [f"{target}r", "never written"]}})
            case "rewind":
                model = dict(list(model.items())[: list(model).index(f"{target}p")])
                lines.append({"$rewindTo": f"{target}p"})
            case "cancel":
                model |= {f"x{number}": "stop me", f"i{number}": "Request cancelled."}
                note = message(f"i{number}", "info", "Request cancelled.")
                lines += [prompt(f"x{number}", "stop me"), note, {"$rewindTo": f"x{number}"}]
            case "strange":
                lines.append(chance.choice([{"$new": 1}, {"$patch": 4}, {"id": 7}, {"$set": []}]))
        for line in lines:
            log.add(line)
            if chance.random() < 0.3:
                index.step(chance.choice([1, 4096]))
        # A cancelled turn is no longer in Gemini's list, so no later rewind takes it along.
        said = [pair for pair in shown(log) if pair[0][0] == "t"]
        assert said == [pair for pair in model.items() if pair[0][0] == "t"]
        assert {name for name in model if name[0] != "t"} <= dict(shown(log)).keys()
    assert index.step() == Index(log).step()


def test_ordinary_turns_are_indexed_without_a_replay(log):
    index = Index(log)
    index.step()
    for number in range(80):
        log.add(*a_turn(f"t{number}")[0])
        _, usage, facts = index.step()
    assert (index.resets, facts.prompts, facts.tool_calls, sum(usage.values())) == (0, 80, 80, 1600)


def test_a_refused_call_and_the_turns_before_a_summary_stay(log):
    denied = call("c", "run_shell_command", {}, "cancelled", error="Reason: User denied execution.")
    log.add(prompt("p", "go"), reply("r", "", denied), message("i", "info", "Request cancelled."))
    log.add({"$patch": {"removeIds": ["r", "i"]}}, prompt("p2", "again"), reply("r2", "done"))
    index = Index(log)
    index.step()
    thanks = message("a", "gemini", [{"text": "Got it. Thanks for the additional context!"}])
    log.add(prompt("s", "<state_snapshot>so far</state_snapshot>"), thanks, prompt("copy", "again"))
    log.add(message("copy2", "gemini", "done"), {"$patch": {"removeIds": ["p", "p2", "r2"]}})
    assert index.step()[2].prompts == 2
    assert [name for name, _ in shown(log)] == ["p", "r", "r-results", "i", "p2", "r2", "s"]


def test_the_turn_follows_calls_questions_edits_and_errors():
    fold = GeminiTurn("/work")

    def after(*records):
        for record in records:
            fold.feed(record)
        return fold.turn()

    assert after(prompt("p", "go"), reply("r", "")).doing is Doing.WORKING
    asking = call("q", "ask_user", {"questions": [{"question": "Which?"}]})
    turn = after(reply("r", "", asking))
    assert (turn.doing, turn.activity) == (Doing.WAITING, "Which?")
    edit = call("e", "replace", {"file_path": "a.py"}, "success", output="ok")
    turn = after(reply("r2", "", edit), reply("r3", "done"))
    assert (turn.doing, turn.last_reply, turn.edits[0][0]) == (Doing.IDLE, "done", "/work/a.py")
    turn = after(prompt("p2", "more"), message("e", "error", "[API Error: quota]"))
    assert (turn.doing, turn.error) == (Doing.FAILED, "[API Error: quota]")


def test_only_its_own_program_counts_as_gemini():
    assert is_gemini(["/usr/bin/node", "--max-old-space-size=9", "/usr/bin/gemini", "-r"])
    assert not is_gemini(["vim", "notes/gemini"])
    assert not is_gemini(["node", "server.js", "gemini"])
