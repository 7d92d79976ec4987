import json
import os
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_hub.watchers.formats import jsonl
from agent_hub.watchers.formats.jsonl import Tail, decode, lines_after, lines_before, open_regular

LINE = st.one_of(
    st.binary(max_size=30).map(lambda data: data.replace(b"\n", b"")),
    st.text(max_size=12).map(lambda text: json.dumps({"t": text}, ensure_ascii=False).encode()),
)
MAX_LINE = 24


def wanted(lines):
    offset, found = 0, []
    for line in lines:
        if line.strip() and len(line) <= MAX_LINE:
            found.append((offset, line + b"\n"))
        offset += len(line) + 1
    return found


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("jsonl") / "lines.jsonl"


@given(lines=st.lists(LINE, max_size=6), unfinished=LINE)
def test_a_byte_at_a_time_gives_each_whole_line_once(scratch, lines, unfinished):
    tail, found, resets = Tail(), [], []
    with scratch.open("wb", buffering=0) as file:
        for byte in b"".join(line + b"\n" for line in lines) + unfinished:
            file.write(bytes([byte]))
            found += tail.read(scratch, lambda: resets.append(1), max_line=MAX_LINE)
    assert found == wanted(lines)
    assert tail.skipped == sum(len(line) > MAX_LINE for line in [*lines, unfinished])
    assert not resets


@given(lines=st.lists(LINE, max_size=12), chunk=st.integers(2, 40))
def test_backwards_is_forwards_reversed(scratch, lines, chunk):
    size = scratch.write_bytes(b"".join(line + b"\n" for line in lines))
    with pytest.MonkeyPatch.context() as patch, open_regular(scratch) as file:
        patch.setattr(jsonl, "_CHUNK", chunk)
        assert list(lines_after(file, 0, size, MAX_LINE)) == wanted(lines)
        assert list(lines_before(file, 0, size, MAX_LINE)) == wanted(lines)[::-1]


@given(st.binary(max_size=60))
def test_no_bytes_make_decode_raise(line):
    assert isinstance(decode(line), dict | None)


@pytest.mark.parametrize(
    ("line", "record"),
    [
        (b'\xef\xbb\xbf{"a":1}\r\n', {"a": 1}),
        (b'{"a":"x\\udcb2y"}', {"a": "x\ufffdy"}),
        (b'{"a":"x\xffy"}', {"a": "x\ufffdy"}),
        (b"[1]", None),
        (b'{"a":' * 100_000, None),
    ],
    ids=["bom", "surrogate", "not-utf8", "no-object", "deep"],
)
def test_decode(line, record):
    assert decode(line) == record


@pytest.mark.parametrize("how", ["truncated", "rewritten", "replaced"])
def test_a_changed_file_is_read_from_its_start(tmp_path, how):
    path, tail, resets = tmp_path / "t.jsonl", Tail(), []
    path.write_bytes(b"one\ntwo\n")
    list(tail.read(path))
    content = {"truncated": b"one\n", "rewritten": b"uno\ndos\ntres\n"}.get(how, b"one\ntwo\n")
    if how == "replaced":
        (tmp_path / "new").write_bytes(content)
        os.replace(tmp_path / "new", path)
    else:
        path.write_bytes(content)
    assert b"".join(line for _, line in tail.read(path, lambda: resets.append(1))) == content
    assert resets == [1]


def test_a_line_past_the_limit_is_counted_and_never_held(tmp_path):
    path, tail = tmp_path / "t.jsonl", Tail()
    with path.open("wb") as file:
        file.write(b"first\n")
        file.seek(jsonl.MAX_LINE_BYTES + 1000)
        file.write(b"\nlast\n")
    tracemalloc.start()
    try:
        forwards = [line for _, line in tail.read(path)]
        with open_regular(path) as file:
            backwards = [line for _, line in lines_before(file, 0, tail.offset)]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert forwards == backwards[::-1] == [b"first\n", b"last\n"]
    assert tail.skipped == 1
    assert peak < 4 * 1024 * 1024


def test_a_fifo_is_refused_without_blocking(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OSError, match="not a regular file"):
        list(Tail().read(tmp_path / "pipe"))
