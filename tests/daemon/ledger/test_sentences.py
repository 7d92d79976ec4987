import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_hub.daemon.ledger.sentences import sentences


@pytest.mark.parametrize(
    "parts",
    [
        ["Only src/.", "Leave the migrations alone."],
        ["Ask Dr. Smith first.", "Use a queue, e.g. Redis."],
        ["Keep it small.", "Élan matters.", "Über alles.", "Это так."],
        ["Use config.Settings and os.Path here.", "Is a != b?", "Yes."],
        ["See https://example.org/a?b=c.D for v1.2.3 and E1.1.", "Then stop."],
        ["Run `make. Now` first.", "Then stop."],
        ["Use this:\n```\nx = a. B\n\nc. D\n```\nas it is.", "Thanks."],
        ["SQLite, Postgres"],
        ["Prends le plan\xa0B\xa0!", "Puis le plan C\xa0."],
    ],
)
def test_prose_splits_and_code_does_not(parts):
    assert sentences(" ".join(parts)) == parts


def test_lists_and_scripts_without_spaces():
    assert sentences("1. Build it\n2. Test it") == ["1. Build it", "2. Test it"]
    assert sentences("好的。就这样。") == ["好的。", "就这样。"]


@given(st.text() | st.text("aB1. \n\r`?\"'(。∯É\xa0\u2028", max_size=60))
def test_no_text_is_lost_or_changed(text):
    parts = sentences(text)
    assert all(part and part in text for part in parts)
    assert "".join("".join(parts).split()) == "".join(text.split())
