import sqlite3
from unicodedata import normalize

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_hub.daemon.history.words import Query, searchable


def matches(text, query):
    db = sqlite3.connect(":memory:")
    db.execute("CREATE VIRTUAL TABLE t USING fts5 (text, tokenize = 'ascii')")
    db.execute("INSERT INTO t VALUES (?)", (searchable(text),))
    sql = "SELECT count(*) FROM t WHERE t MATCH ?"
    return bool(query.terms and db.execute(sql, (query.expression(),)).fetchone()[0])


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
        ("यह किताब है", "किताब", ["किताब"]),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_a_snippet_marks_what_matched(text, query, marked):
    assert matches(text, Query.parse(query))
    line, marks = Query.parse(query).snippet(text)
    assert [line[start:stop] for start, stop in marks] == marked
