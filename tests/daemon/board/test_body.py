from hypothesis import given
from hypothesis import strategies as st

from agent_hub.daemon.board import body

LINES = [
    "# TASK-001: x",
    "## Work Log",
    "## work log",
    "## Notes",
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
