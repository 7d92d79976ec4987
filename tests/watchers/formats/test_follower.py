import asyncio
import json
import os

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_hub.watchers.formats import follower
from agent_hub.watchers.formats.follower import Follower


class Numbers(list):
    def feed(self, record):
        self.append(record["n"])


def lines(*numbers, padding=0):
    return b"".join(json.dumps({"n": n, "pad": "x" * padding}).encode() + b"\n" for n in numbers)


def follow(path):
    states = []
    return Follower(path, lambda _: Numbers(), states.append), states


def is_open(path):
    return any(file.path.startswith(str(path)) for file in psutil.Process().open_files())


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


def held_open(path):
    following, states = follow(path)
    for number in (1, 2):
        append(path, lines(number))
        following.read()
    assert is_open(path)
    return following, states


@given(count=st.integers(1, 12), padding=st.integers(0, 300), sizes=st.lists(st.integers(1, 400)))
def test_appends_of_any_size_give_each_line_once(tmp_path_factory, count, padding, sizes):
    async def run():
        path, rest = tmp_path_factory.mktemp("f") / "t.jsonl", lines(*range(count), padding=padding)
        path.touch()
        following, states = follow(path)
        for size in [*sizes, len(rest)]:
            append(path, rest[:size])
            rest = rest[size:]
            following.read()
            assert states[-1] == list(range(path.read_bytes().count(b"\n")))
        following.close()
        assert states[-1] is states[0]  # it never started over

    asyncio.run(run())


@pytest.mark.parametrize("how", ["truncated", "rewritten", "replaced", "deleted"])
async def test_a_file_that_is_held_open_may_still_change_in_any_way(tmp_path, how):
    path = tmp_path / "t.jsonl"
    following, states = held_open(path)

    now = {"truncated": [3], "rewritten": [3, 4, 5], "replaced": [1, 2, 6], "deleted": None}[how]
    if how == "deleted":
        path.unlink()
    elif how == "replaced":
        (tmp_path / "new").write_bytes(lines(*now))
        os.replace(tmp_path / "new", path)
    else:
        path.write_bytes(lines(*now))
    following.read()
    await asyncio.sleep(0)  # a file that starts over is read in slices
    assert states[-1] == now
    assert not is_open(path)


async def test_a_file_that_has_gone_quiet_is_closed(tmp_path, monkeypatch):
    monkeypatch.setattr(follower, "OPEN_SECONDS", 0)
    path = tmp_path / "t.jsonl"
    held_open(path)
    await asyncio.sleep(0.001)
    assert not is_open(path)
