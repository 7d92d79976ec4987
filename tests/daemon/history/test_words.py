import sqlite3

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
    ],
    ids=["cyrillic", "accents", "japanese", "identifier", "far"],
)
def test_a_snippet_marks_what_matched(text, query, marked):
    assert matches(text, Query.parse(query))
    line, marks = Query.parse(query).snippet(text)
    assert [line[start:stop] for start, stop in marks] == marked
