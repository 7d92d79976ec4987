"""Task files: whatever is typed reads right, and an edit changes nothing but its value."""

import codecs
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from agent_hub.daemon.core.errors import Conflict, TooLarge
from agent_hub.watchers.tasks import document, frontmatter

SAMPLE = next((Path(__file__).parents[2] / "samples/coding-os/docs/tasks").glob("*.md"))
NAME = "TASK-001-x.md"
BY_HAND = """\
---
# Written by hand.
title: 'Old title'   # keep this
Status: In Progress
estimate: {low: 1, high: 007}
labels:
    - ui   # the web part
    # why it is slow
    - perf
epic:
notes: |
  two
  lines

depends_on: [task-2,   # first
  3]
---
Body
"""


def read(front, body=""):
    return document.read(NAME, f"---\n{front}\n---\n{body}".encode())


def edited(text, **changes):
    base = document.read(NAME, text.encode())
    return document.draft(NAME, base, changes, base.body).data.decode()


def test_reads_the_sample_of_coding_os():
    file = document.read(SAMPLE.name, SAMPLE.read_bytes())
    assert file.fault is None
    assert file.fields["title"] == 'Show tide times in "harbour" time'
    assert (file.fields["labels"], file.fields["created"]) == (["ready"], "2026-09-13")
    assert "epic" not in file.fields


@given(st.text(st.characters(codec="utf-8"), min_size=1))
@example('Fix "ready" gate')
@example("no")
@example("null")
@example("a: b # c \\ 🙂")
@example("---\nx\u2028\x85\ufeff")
@example(" 1.10 ")
@example("2026-01-01")
def test_any_string_round_trips_and_stays_editable(text):
    fields = {"id": "TASK-001", "title": text, "epic": text, "references": [text, "x"]}
    first = document.draft(NAME, None, fields, "")
    second = document.draft(NAME, first, {"priority": "P0", "title": text + "!"}, "")
    assert second.fields == fields | {"priority": "P0", "title": text + "!"}
    other = YAML(typ="safe", pure=True)
    other.version = (1, 1)  # in which `no` is false
    assert other.load(second.data.decode().split("\n---\n")[0]) == second.fields


def test_an_edit_keeps_comments_order_and_unknown_keys():
    assert edited(BY_HAND, title="New", status="testing", epic="e") == (
        BY_HAND.replace("'Old title'", '"New"')
        .replace("In Progress", "testing")
        .replace("epic:", "epic: e")
    )
    assert edited(BY_HAND, priority="P0") == BY_HAND.replace("3]\n", "3]\npriority: P0\n")


def test_an_edit_of_a_list_keeps_the_comments_in_it():
    assert edited(BY_HAND, labels=["ui", "perf", "ready"]) == BY_HAND.replace(
        "- perf\n", "- perf\n    - ready\n"
    )
    emptied = edited(BY_HAND, labels=[], depends_on=["TASK-009"])
    assert "labels: []" in emptied
    assert all(comment in emptied for comment in ("# the web part", "# why it is slow", "# first"))


@pytest.mark.parametrize(
    "front",
    [
        '{"title": "a", "labels": ["x"]}',
        "  title: a\n  labels:\n  - x",
        "title: >\n  a\n\nlabels: x",
        "title: # why\n  a\n  b\nlabels: [x]",
        "other: &t a\ntitle: *t",
        "title: !!str a",
        "labels:\n- \ntitle: a",
        "labels:\n  - x\n  -\n\ntitle:",
        "",
    ],
)
def test_other_styles_of_yaml_are_editable(front):
    draft = document.draft(NAME, read(front), {"title": "b", "epic": "e", "labels": ["y"]}, "")
    assert draft.fields == {"id": "TASK-001", "title": "b", "epic": "e", "labels": ["y"]}


def test_an_edit_that_would_break_an_alias_is_refused():
    with pytest.raises(Conflict, match="by hand"):
        document.draft(NAME, read("title: &t a\nother: *t"), {"title": "b"}, "")


@pytest.mark.parametrize(
    ("bom", "encoding", "ending"),
    [
        (codecs.BOM_UTF8, "utf-8", "\n"),
        (b"", "utf-8", "\r\n"),
        (b"", "utf-8", "\r"),
        (codecs.BOM_UTF16_LE, "utf-16-le", "\r\n"),
    ],
)
def test_a_file_reads_the_same_and_stays_as_its_editor_saved_it(bom, encoding, ending):
    def saved(text):
        return bom + text.replace("\n", ending).encode(encoding)

    clean, file = document.read(NAME, BY_HAND.encode()), document.read(NAME, saved(BY_HAND))
    assert (file.fields, file.body) == (clean.fields, clean.body)
    assert clean.fields["depends_on"] == ["TASK-002", "TASK-003"]
    draft = document.draft(NAME, file, {"status": "testing"}, file.body)
    assert draft.data == saved(BY_HAND.replace("In Progress", "testing"))


@pytest.mark.parametrize(
    "written",
    [
        *("2026-09-13", "2026/9/13", "20260913", "2026-09-13T23:00:00Z", "'2026-09-13 08:00'"),
        *("13.09.2026", "13/09/2026", "9/13/26", "13 Sep 2026", "13-SEP-2026"),
        *("September 13th, 2026", "Sunday, Sept 13, 2026"),
    ],
)
def test_date_spellings(written):
    assert read(f"created: {written}").fields["created"] == "2026-09-13"


@pytest.mark.parametrize(
    "title",
    [
        *("Fix crash #12 in export", "Tides: sort the table", "#12 again", "Use # in C#", "[WIP]"),
        *("[ui] Sort", "`ls` fails", '"Ready" is ignored', "*Bold* move", "!important fix"),
        *("@ann's idea", "&c and more", "Ends with:", "> 5 tides", "- or +", "{a} in a path"),
    ],
)
def test_an_unquoted_title_is_read_whole_and_outlasts_an_edit(title):
    text = f"---\nTitle: {title}  # a comment\nstatus: icebox\n---\n"
    assert document.read(NAME, text.encode()).fields["title"] == title
    assert edited(text, status="testing") == text.replace("icebox", "testing")
    assert edited(text, title="New") == text.replace(f": {title}  #", ': "New"  #')


@pytest.mark.parametrize(
    ("front", "key", "value"),
    [
        ("title: Fix #12\n  and: more", "title", "Fix #12 and: more"),
        ("assignee: []", "assignee", None),
        ("assignee: @ann # why", "assignee", "@ann"),
        ("assignee: [@ann, '@bo']", "assignee", "@ann, @bo"),
        ("assignee:\n  - @ann", "assignee", "@ann"),
        ("external_ref: #12", "external_ref", "#12"),
        ("epic: Tides: part #2 #why", "epic", "Tides: part #2"),
        ("depends_on: [#3, 4] #why", "depends_on", ["TASK-003", "TASK-004"]),
        ("references:\n- issue #12 # why\n- b", "references", ["issue #12", "b"]),
        ('labels: ["a, b", #ui]', "labels", ["a, b", "#ui"]),
    ],
)
def test_handles_and_issue_numbers_need_no_quotes(front, key, value):
    assert read(front).fields[key] == value
    assert document.draft(NAME, read(front), {"kind": "bug"}, "").fields[key] == value


def test_letter_case():
    fields = read("ID: task-7\nKIND: Bug\nPriority: p1\nLabels: Ready, UI\nstatus: ICEBOX").fields
    assert (fields["id"], fields["kind"], fields["priority"]) == ("TASK-007", "bug", "P1")
    assert (fields["labels"], fields["status"]) == (["ready", "UI"], "icebox")


def test_id_and_title_fall_back_on_the_heading():
    file = document.read("TASK-new.md", b"---\n---\n\n# TASK-012: From the heading\n")
    assert file.fields == {"id": "TASK-012", "title": "From the heading"}


BOMB = "a: &a [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{new}: &{new} [{', '.join([f'*{old}'] * 9)}]\n"
    for old, new in zip("abcdefgh", "bcdefghi", strict=True)
)


@pytest.mark.parametrize(
    ("front", "line", "words"),
    [
        ('id: TASK-001\ntitle: "Fix "ready" gate"', 3, "expected"),
        ('title: "open\nkind: bug\nepic: e', 2, "quoted"),
        ("title: a\nstatus: done", 3, "one of icebox"),
        ("title: a\nTitle: b", 3, "twice"),
        ("created: 01/02/2026", 2, "YYYY-MM-DD"),
        ("created: 2026-13-45", 2, "month"),
        ("epic: [WIP]", 2, "quotes"),
        ("title: a\n<<<<<<< HEAD\nkind: bug", 3, "merge conflict"),
        ("title: a\nno colon\nkind: bug", 3, "':'"),
        ("title: a\nepic: \x00", 3, "character"),
        ("- a", 2, "key: value"),
        (BOMB, 5, "2,000 values"),
        ("a: &a [*a]", 2, "anchor"),
        ("a: " + "[" * 10_000, 2, "16 deep"),
        ("a: &a " + "[" * 10 + "]" * 10 + "\nb: " + "[" * 10 + "*a" + "]" * 10, 3, "16 deep"),
        ("---" + "\n" * 20_000, 20_001, "20,000 lines"),
        ("a: " + "x" * 40_000, 2, "32,768"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_mistake_is_named_with_its_line(front, line, words):
    file = read(front)
    assert (file.fields["id"], file.fault.line) == ("TASK-001", line)
    assert words in file.fault.message


@pytest.mark.parametrize(
    ("data", "line"), [(b"", 1), (b"# Title", 1), (b"---\ntitle: a", 1), (b"---\nt: \xe9\n---", 2)]
)
def test_a_file_without_usable_frontmatter(data, line):
    assert document.read(NAME, data).fault.line == line


def test_a_draft_past_the_limit_is_refused():
    with pytest.raises(TooLarge):
        document.draft(NAME, read("title: a"), {}, "x" * document.MAX_BYTES)


PIECES = [
    *("title", "labels", "status", "created", "id", "a", "é", "²", "null", "1", "2026-01-02"),
    *(": ", ":", " ", "\n", "\n", "\n  ", "- ", "[", "]", "{", "}", ", ", '"', "'", "\\", " #"),
    *("&a ", "*a", "!!", "|", ">", "? ", "---", "...", "%YAML 1.", "\t", "\x85", "\\U", "\\ud800"),
]
SOUP = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@given(SOUP | st.text(st.characters(codec="utf-8")), st.binary(max_size=20))
def test_fuzz_any_file_gives_a_task_or_a_fault_and_edits_are_sound(front, noise):
    assert document.read(NAME, noise + front.encode()).fields["id"]
    file = read(f"title: {front}")
    if file.fault is None:
        try:
            draft = document.draft(NAME, file, {"title": "t", "labels": ["x"]}, file.body)
        except Conflict:
            return
        assert draft.fields == dict(file.fields) | {"title": "t", "labels": ["x"]}
        assert (draft.extra, draft.body) == (file.extra, file.body)


FLAT_LINES = st.lists(st.from_regex(frontmatter._FLAT_LINE, fullmatch=True), max_size=3)


@given(FLAT_LINES.map("".join) | SOUP.map("a: {}\n".format))
@example(SAMPLE.read_text().split("---\n")[1])
def test_the_fast_reader_agrees_with_ruamel(text):
    if (flat := frontmatter.parse_flat(text)) is not None:
        slow = frontmatter.parse_yaml(text)
        assert [(e.key, e.value, e.line, e.span) for e in flat] == [
            (e.key, e.value, e.line, e.span) for e in slow
        ]


def test_the_hubs_own_files_take_the_fast_reader():
    assert frontmatter.parse_flat(SAMPLE.read_text().split("---\n")[1])
