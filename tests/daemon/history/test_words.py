import tempfile
from pathlib import Path
from unicodedata import normalize

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_hub.daemon.history.bundles import bundle
from agent_hub.daemon.history.digest import Passage
from agent_hub.daemon.history.search.model import Batch, QueuedBundle, SearchRequest
from agent_hub.daemon.history.search.ranking import WordReader
from agent_hub.daemon.history.search.writer import WordWriter
from agent_hub.daemon.history.words import Query, indexable, searchable


def matches(text, query):
    [held] = bundle([Passage("m", "prompt", None, text)])
    with tempfile.TemporaryDirectory() as folder:
        writer = WordWriter(Path(folder))
        writer.write(Batch([QueuedBundle(1, 1, held.content, held.data, "a", "s", None, 0)], []))
        writer.close()
        request = SearchRequest(query, frozenset(["prompt"]), limit=1)
        return bool(WordReader(Path(folder)).search(request, now=0)[0])


def test_preparing_a_character_twice_changes_nothing():
    """A query is prepared twice, and a text's characters are replaced one kind after another."""
    for character in map(chr, (*range(0x80, 0xD800), *range(0xE000, 0x12000))):
        assert indexable(searchable(character)).split() == indexable(character).split()


@pytest.mark.parametrize(("text", "query"), [("किताब", "कताब"), ("क्या", "या"), ("ไฟล", "ไฟล์")])
def test_a_mark_is_part_of_its_word(text, query):
    assert not matches(text, Query.parse(query))


@settings(max_examples=40, deadline=None)
@given(
    st.text(max_size=30) | st.text(st.sampled_from(list("\"*:^()-+{}'_ aNOTRé日\0")), max_size=20)
)
def test_any_text_is_a_query_that_finds_itself(text):
    query = Query.parse(text)
    for each in filter(None, (query, query.widened())):
        assert matches(text, each) == bool(each.terms)
        if each.terms:
            line, marks = each.snippet(text)
            assert all(0 <= start < stop <= len(line) for start, stop in marks)


@pytest.mark.parametrize(
    ("text", "query", "marked"),
    [
        ("Привет, МИР", "мир", ["МИР"]),
        ("naïve—“quoted”", "naive quoted", ["naïve", "quoted"]),
        ("これはデータベースです", "ベース", ["ベース"]),
        ("see user_id, not user_ids", "USER_ID", ["user_id"]),
        ("filler " * 100 + "the needle " + "filler " * 100, "needle", ["needle"]),
        ("오류를 고치고 캐시를 지워 주세요", "캐시 오류", ["오류", "캐시"]),
        ("API를 고쳐", "api", ["API"]),
        (normalize("NFD", "보고서 データベース"), "보고서 データ", ["보고서", "データ"]),
        ("보고서 データベース", normalize("NFD", "보고서 データ"), ["보고서", "データ"]),
        ("ช่วยแก้ไขไฟล์นี้ให้หน่อย", "ไฟล์", ["ไฟล์"]),
        ("ช่วยแก้ไขไฟล์นี้ให้หน่อย", "แก้ไข", ["แก้ไข"]),
        ("αβγδεζηθικλμν ΞΟΠ क्या", "ξοπ क्या", ["ΞΟΠ", "क्या"]),
        ("यह किताब है", "किताब", ["किताब"]),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_a_snippet_marks_what_matched(text, query, marked):
    assert matches(text, Query.parse(query))
    line, marks = Query.parse(query).snippet(text)
    assert [line[start:stop] for start, stop in marks] == marked
