import contextlib
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_hub.daemon.core.errors import Invalid
from agent_hub.watchers.formats.role_files import RoleFiles, parse

TEXT = (
    "---\ndescription: Café tours\nmodel: haiku\nhub_tools: [cos_a]\ntools: x\n---\nOne.\n\nTwo.\n"
)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "roles").mkdir()
    return tmp_path / "roles"


def test_every_built_in_role_is_sound(folder):
    roles = RoleFiles(folder).all(None)
    assert roles and all(role.description and role.text and not role.error for role in roles)


def test_only_well_named_markdown_files_are_roles(folder):
    for name in ("a_b.md", "c.MD", "_draft.md", "Big.md", "a-b.md", "a1.md", "é.md", "d.md\n", "e"):
        (folder / name).write_text("Text.")
    (folder / "folder.md").mkdir()
    os.mkfifo(folder / "pipe.md")
    assert [r.name for r in RoleFiles(folder).all(None) if r.source == "user"] == ["a_b", "c"]


def test_the_nearest_file_wins_and_a_project_waives_no_permission(folder, tmp_path):
    ours = tmp_path / ".agent-hub" / "roles"
    ours.mkdir(parents=True)
    for each in (folder, ours):
        (each / "reviewer.md").write_text(TEXT)
    mine, projects = (RoleFiles(folder).get("reviewer", root) for root in (None, str(tmp_path)))
    assert (mine.source, mine.hub_tools) == ("user", ["cos_a"])
    assert (projects.source, projects.hub_tools) == ("project", [])


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\r\n").encode(),
        ("\n" + TEXT.replace("---\n", "---  \n").replace("model", "Model").rstrip()).encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(folder, data):
    (folder / "guide.md").write_bytes(data)
    role = RoleFiles(folder).get("guide", None)
    assert (role.description, role.model, role.text) == ("Café tours", "haiku", "One.\n\nTwo.")


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"---\nmodel: a\ndescription: [x\n---\nText", "line 3"),
        (b"---\nmodel: a\nText", "closing"),
        (b"---\nmodel: [a]\n---\nText", "model"),
        (b"---\nhub_tools: ['a,Bash']\n---\nText", "hub_tools"),
        (b"caf\xe9", "UTF-8"),
        (b"a\0b", "not a text file"),
        (b"x" * 70_000, "limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_listed_with_its_fault_and_refused(folder, data, words):
    (folder / "bad.md").write_bytes(data)
    assert words in RoleFiles(folder).all(None)[0].error
    with pytest.raises(Invalid, match=words):
        RoleFiles(folder).get("bad", None)


@given(st.lists(st.sampled_from(["---\n", "model: ", "hub_tools:", "[", "\n", "- a"]) | st.text()))
def test_any_text_is_a_role_or_invalid(parts):
    with contextlib.suppress(Invalid):
        assert parse("any", "user", "".join(parts)).text in "".join(parts)
