import pytest

from agent_hub.daemon.git.replay import own_text, replacements
from agent_hub.daemon.history.chat import Edit, Message, ToolCall, ToolResult


@pytest.mark.parametrize(
    ("on_disk", "own", "theirs", "expected"),
    [
        ("A\nB\n", [("a", "A")], [("b", "B")], "A\nb\n"),
        ("A\nB\n", [("committed", "a"), ("a", "x"), ("x", "A")], [("b", "B")], "A\nb\n"),
        ("a\nC\n", [("B", "C")], [("b", "B")], None),  # it builds on the other's edit
        ("A\nB\n", [("", "A\nB\n")], [("b", "B")], None),  # it wrote the whole file
        ("A\nB\nsed\n", [("a", "A")], [("b", "B")], None),
        ("A\nB\n", [("a", "A")], [], None),
    ],
)
def test_edits_are_told_apart_only_if_the_replay_gives_the_file(on_disk, own, theirs, expected):
    assert own_text("a\nb\n", on_disk, own, [theirs]) == expected


def test_crlf_is_kept():
    assert own_text("a\r\nb", "a\r\nc\r\nB", [("a", "a\nc")], [[("b", "B")]]) == "a\r\nc\r\nb"


def test_a_diff_is_read_by_its_hunks_and_a_failed_edit_is_not():
    edits = [Edit(path="f", diff="@@ -1,2 +1,2 @@\n a\n-b\n+B\n")]
    blocks = [ToolCall(id=id, name="apply_patch", edits=edits) for id in "12"]
    blocks += [ToolResult(tool_use_id="1", is_error=True), ToolResult(tool_use_id="2")]
    messages = [Message.model_construct(blocks=blocks)]
    assert list(replacements(messages)) == [("f", ("a\nb\n", "a\nB\n"))]
