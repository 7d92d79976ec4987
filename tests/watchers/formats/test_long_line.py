import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_hub.watchers.formats import long_line
from agent_hub.watchers.formats.jsonl import decode


@given(
    texts=st.lists(st.text('a"\\\nué😀', max_size=30), max_size=5),
    piece=st.integers(2, 40),
    escaped=st.booleans(),
)
def test_each_string_keeps_its_start_wherever_a_piece_ends(tmp_path_factory, texts, piece, escaped):
    line = json.dumps({"texts": texts, "n": 1}, ensure_ascii=escaped).encode() + b"\n"
    (path := tmp_path_factory.mktemp("f") / "t.jsonl").write_bytes(line + b"{}\n")
    with pytest.MonkeyPatch.context() as patch, path.open("rb") as file:
        patch.setattr(long_line, "_PIECE_BYTES", piece)
        patch.setattr(long_line, "KEPT_STRING_BYTES", 16)
        reading = long_line.LongLine(0)
        while not reading.is_complete:
            assert reading.advance(file.fileno())
    record = decode(bytes(reading.shortened))
    assert (reading.offset, record["n"]) == (len(line), 1)
    for kept, text in zip(record["texts"], texts, strict=True):
        assert text.startswith(kept.rstrip("\ufffd?")) and len(kept) <= 16
        assert kept == text or len(json.dumps(text, ensure_ascii=escaped).encode()) > 18
