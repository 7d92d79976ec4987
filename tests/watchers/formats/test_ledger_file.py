import json

import pytest

from agent_hub.daemon.core.errors import Invalid, TooLarge
from agent_hub.daemon.ledger.model import Entry
from agent_hub.watchers.formats.ledger_file import MAX_FILE_BYTES, read_ledger

FIELDS = {"id": "E1", "section": "scope", "question": "Où?", "answer": "Ici", "parent": ""}
TEXT = json.dumps([FIELDS], indent=1, ensure_ascii=False)


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode(),
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace('"parent": ""', '"Parent": null').encode(),
        json.dumps([FIELDS | {"remark": "kept by another program"}]).encode(),
        json.dumps({"session_id": "a", "entries": [FIELDS]}).encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, data):
    (tmp_path / "l.json").write_bytes(data)
    assert read_ledger(str(tmp_path / "l.json")).entries == [Entry(**FIELDS)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "line 1, column 1: it is not JSON"),
        ('{"a": 1}', "a JSON array of entries"),
        ("[1]", "entry 1 is not an object"),
        (TEXT.replace('"Ici"', "3"), "entry 1: answer: it must be text"),
        (TEXT.replace("parent", "parnet"), '"parnet" is not one of the fields'),
        (TEXT.replace("parent", "answer"), 'the field "answer" twice'),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(tmp_path, text, cause):
    (tmp_path / "l.json").write_text(text)
    with pytest.raises(Invalid, match=rf"l\.json: .*{cause}"):
        read_ledger(str(tmp_path / "l.json"))


def test_a_file_past_the_limit_is_refused(tmp_path):
    (tmp_path / "l.json").write_bytes(b" " * (MAX_FILE_BYTES + 1))
    with pytest.raises(TooLarge, match="the limit is 4,194,304"):
        read_ledger(str(tmp_path / "l.json"))
