from hypothesis import given
from hypothesis import strategies as st

from agent_hub.daemon.board import body

LINES = [
    "# TASK-001: x",
    "## Work Log",
    "## work log",
    "## Notes",
    "## Work log rotation",
    "# Background",
    "### More",
    "- 2026-01-01 [human]: Dated",
    "  wrapped",
    "```",
    "~~~~",
    "- item",
    "",
    "é",
]
BODIES = st.lists(st.sampled_from(LINES), max_size=8).map("\n".join)


@given(BODIES, st.text(min_size=1).filter(str.strip))
def test_any_text_becomes_exactly_one_more_line_of_any_work_log(before, text):
    line = body.log_line("2026-01-02", "claude", body.cut(text))
    after = body.append(before, line)
    *earlier, last = body.work_log(after)
    assert earlier == body.work_log(before)
    assert (last.date, last.author, last.text) == ("2026-01-02", "claude", body.cut(text))
    assert len(last.text) <= 120


def test_a_commit_line_is_uncut_and_reads_back():
    files = [f"src/a long name {number}.py" for number in range(30)]
    text = body.append("", body.log_line("2026-01-02", "codex", body.commit_text("ab" * 20, files)))
    assert body.commit_of(body.work_log(text)[0]) == ("ab" * 6, files)


@given(BODIES, BODIES)
def test_no_description_changes_the_work_log(before, text):
    before = body.append(before, body.log_line("2026-01-02", "claude", "Kept"))
    assert body.work_log(body.describe(before, text)) == body.work_log(before)


BY_HAND = """\
# Background
Why.

## Work logging plan
One file a day.

## Work Log
- 2026-01-01 [human]: A line that an editor
  has wrapped
twice
  - with a detail

Day two:
- 2026-01-02 [codex]: Next

Ask the harbour first.
- a question

## Notes
Last.
"""


def test_every_word_of_a_body_is_in_its_description_or_its_log():
    text = body.append(BY_HAND, "- 2026-01-03 [claude]: New")
    assert [entry.text for entry in body.work_log(text)] == [
        "A line that an editor has wrapped twice\n- with a detail",
        *("Day two:", "Next", "New"),
    ]
    shown = body.description(text, "Tides")
    assert shown == BY_HAND[: BY_HAND.index("## Work Log\n")] + BY_HAND[BY_HAND.index("Ask") : -1]
    for save in (body.describe, body.replace):
        saved = save(text, shown + "!", "Tides")
        assert (body.description(saved), body.work_log(saved)) == (shown + "!", body.work_log(text))
    assert body.description("# Tides\nWords", "Tides") == "Words"
    assert body.replace("# TASK-001: x\n", "# Background") == "\n# TASK-001: x\n\n# Background\n"
