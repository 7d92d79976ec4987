"""The format of one copy, under appends, rewrites, kills and a full disk."""

import errno
import itertools
import json
import os
import random

import pytest

from agent_hub.daemon.history.packing import FileStamp
from agent_hub.watchers.archive import copy_file
from agent_hub.watchers.archive.copy_file import Damaged, Original
from agent_hub.watchers.archive.update import StillWritten, update_copy
from agent_hub.watchers.archive.versions import list_versions, read_version
from agent_hub.watchers.formats.compressed import zstd


class Pair:
    """An agent's file, and its copy."""

    def __init__(self, folder):
        self.folder, self.path, self.copy = folder, folder / "chat.jsonl", folder / "chat.zst"

    def write(self, data, **options):
        self.path.write_bytes(data)
        self.update(**options)

    def append(self, data):
        with self.path.open("ab") as file:
            file.write(data)
        self.update()

    def update(self, *, quiet=False, age=60):
        stamp = FileStamp.of(self.path.stat())
        original = Original("transcript", str(self.path), stamp, seen_at=stamp.mtime_ns / 1e9 + age)
        with self.path.open("rb") as source:
            update_copy(self.copy, source, original, quiet=quiet)

    def versions(self):
        with self.copy.open("rb") as file:
            state, _ = copy_file.last_state(file)
            places = range(len(list_versions(file, state)))
            return [b"".join(read_version(file, state, n, self.folder)) for n in places]

    @property
    def size(self):
        return self.copy.stat().st_size


@pytest.fixture
def pair(tmp_path):
    return Pair(tmp_path)


def lines(count, seed=0):
    chance = random.Random(seed)
    words = [chance.randbytes(4).hex() for _ in range(300)]
    shared = {"type": "assistant", "cwd": "/code/harbour/tides", "sessionId": "4f1c" * 8}
    made = (shared | {"text": " ".join(chance.choices(words, k=30))} for _ in range(count))
    return [json.dumps(record).encode() + b"\n" for record in made]


@pytest.mark.parametrize("seed", range(20))
def test_no_change_of_the_original_loses_a_byte(pair, seed):
    chance, data, seen = random.Random(seed), b"", []
    for _ in range(25):
        cut, noise = chance.randint(0, len(data)), chance.randbytes(chance.choice([1, 9, 3000]))
        data = chance.choice(
            [
                data + noise,
                data + noise,
                data[:cut],
                noise,
                data[:cut] + noise + data[cut:],
                data[:cut] + noise + data[cut + len(noise) :],
            ]
        )
        pair.write(data, quiet=chance.random() < 0.2)
        seen.append(data)
        newest = zstd.decompress(pair.copy.read_bytes())
        assert newest.startswith(data)
    kept = pair.versions()
    assert kept[-1] == newest
    assert all(any(version.startswith(each) for version in kept) for each in seen)


def test_a_copy_that_is_cut_anywhere_holds_its_last_commit_and_goes_on(pair):
    parts, ends = lines(3), []
    for part in parts:
        pair.append(part)
        ends.append(pair.size)
    whole = pair.copy.read_bytes()
    for cut in range(ends[0], len(whole)):
        pair.copy.write_bytes(whole[:cut])
        assert pair.versions() == [b"".join(parts[: sum(end <= cut for end in ends)])]
        pair.update()
        assert zstd.decompress(pair.copy.read_bytes()) == b"".join(parts)


def test_small_appends_write_little_and_compress_as_one(pair):
    parts, written = lines(1500), 0
    for part in parts:
        before = pair.copy.stat() if pair.copy.exists() else None
        with pair.copy.open("ab"):  # so that a new file can't get the same inode
            pair.append(part)
        same = before and before.st_ino == pair.copy.stat().st_ino
        written += pair.size - (before.st_size if same else 0)
    ideal = len(zstd.compress(b"".join(parts)))
    assert pair.size < ideal * 1.4
    assert written < 12 * sum(map(len, parts))
    pair.update(quiet=True)
    assert pair.size < ideal * 1.06
    assert pair.versions() == [b"".join(parts)]


def test_an_append_to_a_large_file_reads_and_writes_only_its_ends(pair, monkeypatch):
    pair.write(b"".join(lines(6000)))
    before, read, pread = pair.copy.read_bytes(), [], os.pread
    monkeypatch.setattr(os, "pread", lambda *given: read.append(given[1]) or pread(*given))
    pair.append(b"one more\n")
    assert sum(read) < 30_000
    assert pair.copy.read_bytes().startswith(before) and pair.size - len(before) < 600


def test_an_edit_deep_in_a_large_file_is_found(pair):
    old = b"".join(lines(14_000))
    pair.write(old)
    same_size = old[:900_000] + b"#" + old[900_001:]
    pair.write(same_size)
    larger = b"%s!%s and more\n" % (same_size[:4_500_000], same_size[4_500_001:])
    pair.write(larger)
    pair.update(quiet=True)
    first, second, third = pair.versions()
    assert (first, third) == (old, larger) and second.startswith(same_size)
    assert pair.size < len(zstd.compress(larger)) * 1.05


def test_a_document_that_is_always_rewritten_grows_the_copy_by_its_changes(pair):
    messages = [line.decode() for line in lines(300)]
    documents = [json.dumps({"updated": n, "messages": messages[:n]}).encode() for n in range(301)]
    for document in documents:
        pair.write(document)
    assert pair.size < len(zstd.compress(documents[-1])) + 200 * len(documents)
    with pair.copy.open("rb") as file:
        state, _ = copy_file.last_state(file)
        assert b"".join(read_version(file, state, 7, pair.folder)) == documents[7]


def test_a_file_that_is_half_written_again_is_left_for_later(pair):
    pair.write(b"".join(lines(9)))
    with pytest.raises(StillWritten):
        pair.write(b"{", age=0.1)
    assert len(pair.versions()) == 1


@pytest.mark.parametrize("change", [b"first\nsecond\n", b"other\n"])
def test_a_full_disk_leaves_the_copy_as_it_was(pair, monkeypatch, change):
    def fail(file, state):
        file.write(b"torn")
        raise OSError(errno.ENOSPC, "No space left on device")

    pair.write(b"first\n")
    before = pair.copy.read_bytes()
    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(copy_file, "commit", fail)
        pair.write(change)
    assert pair.copy.read_bytes() == before
    assert set(pair.folder.iterdir()) == {pair.path, pair.copy}
    pair.update()
    assert pair.versions()[-1] == change


def test_damage_is_noticed_and_a_copy_without_a_state_is_set_aside(pair):
    pair.write(b"".join(lines(2000)))
    whole = bytearray(pair.copy.read_bytes())
    whole[len(whole) // 2] ^= 0xFF
    pair.copy.write_bytes(whole)
    with pytest.raises(Damaged):
        pair.versions()
    pair.copy.write_bytes(whole[:5000])
    pair.update()
    assert pair.versions() == [pair.path.read_bytes()]
    assert [path.read_bytes() for path in pair.folder.glob("*.damaged")] == [whole[:5000]]


def test_content_that_holds_a_state_is_not_taken_for_one(pair, tmp_path):
    pair.write(b"inner\n")
    inner = random.Random(1).randbytes(5000) + pair.copy.read_bytes()
    (tmp_path / "outer").mkdir()
    outer = Pair(tmp_path / "outer")
    outer.write(b"outer\n")
    with outer.copy.open("ab") as file:
        file.writelines(itertools.repeat(inner, 300))
    assert outer.versions() == [b"outer\n"]
