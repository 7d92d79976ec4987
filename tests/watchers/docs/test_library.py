import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_hub.watchers.docs.library import MAX_DOCUMENT_BYTES, DocLibrary
from tests.rig.repository import Repository

GUIDE = "# Guide\n## Tides\nThe harbour floods at the café.\n## Moon\nIt pulls `tide_table`.\n"


@pytest.fixture
def repo(tmp_path):
    repo = Repository.create(tmp_path / "project")
    repo.commit({"docs/guide.md": GUIDE, ".gitignore": "build/\n"})
    return repo


def search(repo, query, kind=None):
    return DocLibrary(repo.path.parent / "indexes").search(str(repo.path), query, 10, kind)


def places(repo, query, kind=None):
    return [(hit.source_path, hit.heading_path) for hit in search(repo, query, kind).hits]


@pytest.mark.parametrize(
    "query", ["FLOODING", "cafe", "harbour floods", '"harbour', "why does harbour NOT flood?*"]
)
def test_a_hit_is_the_section_under_its_headings(repo, query):
    assert places(repo, query) == [("docs/guide.md", "Guide > Tides")]


def test_every_word_beats_any_and_a_file_gives_two_hits_at_most(repo):
    repo.write("a.md", "# One\nharbour\n# Two\nharbour\n# Three\nharbour\n")
    assert places(repo, "harbour floods") == [("docs/guide.md", "Guide > Tides")]
    assert [path for path, _ in places(repo, "harbour")].count("a.md") == 2
    assert places(repo, "tide_table") == [("docs/guide.md", "Guide > Moon")]


def test_words_without_spaces_between_them(repo):
    repo.write("zh.md", "# 指南\n港口的潮汐时间表\n")
    assert places(repo, "潮汐") == [("zh.md", "指南")]
    assert places(repo, "汐潮") == []


def test_an_edit_a_rename_and_a_removal_show_at_once(repo):
    for word in ("aaaa", "bbbb", "cccc"):
        file = repo.write("new.MD", f"# N\n{word}\n")
        os.utime(file, (1, 1))
        assert [hit.content for hit in search(repo, "aaaa bbbb cccc").hits] == [f"# N\n{word}"]
    assert places(repo, "aaaa") == []
    (repo.path / "docs/guide.md").rename(repo.path / "moved.md")
    assert places(repo, "harbour") == [("moved.md", "Guide > Tides")]
    (repo.path / "moved.md").unlink()
    assert places(repo, "harbour") == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(repo, encoding):
    [clean] = search(repo, "harbour").hits
    repo.write("docs/guide.md", GUIDE.replace("\n", "\r\n").encode(encoding))
    [hit] = search(repo, "harbour").hits
    assert (hit.heading_path, hit.line, hit.content) == ("Guide > Tides", 2, clean.content)


def test_tasks_can_be_told_from_docs(repo):
    repo.write("docs/tasks/TASK-001-x.md", "# TASK-001: Dredge the harbour\n")
    assert places(repo, "harbour", "doc") == [("docs/guide.md", "Guide > Tides")]
    assert [hit.source_type for hit in search(repo, "harbour", "task").hits] == ["task"]


def test_what_is_left_out_hides_nothing_else(repo):
    repo.write("build/ignored.md", "harbour")
    repo.write("huge.md", "harbour " * (MAX_DOCUMENT_BYTES // 7))
    repo.write("latin.md", b"harbour caf\xe9")
    repo.write(os.fsdecode(b"caf\xe9.md"), "harbour")
    (repo.path / "link.md").symlink_to(repo.write("../outside.md", "harbour"))
    found = search(repo, "harbour")
    assert [hit.source_path for hit in found.hits] == ["docs/guide.md"]
    assert [line.partition(":")[0] for line in found.skipped] == ["huge.md", "latin.md"]


def test_a_tracked_folder_that_became_a_link_is_not_followed(repo):
    (repo.path / "docs").rename(repo.path.parent / "outside")
    (repo.path / "docs").symlink_to("../outside")
    assert places(repo, "harbour") == []


def test_a_folder_outside_git(tmp_path):
    folder = Repository(tmp_path / "plain")
    for name in ("a.md", "node_modules/b.md", ".hidden/c.md"):
        folder.write(name, "harbour")
    assert places(folder, "harbour") == [("a.md", "")]


def test_a_damaged_index_is_made_anew(repo):
    before = places(repo, "harbour")
    [index] = (repo.path.parent / "indexes").iterdir()
    index.write_bytes(b"not a database" * 500)
    assert places(repo, "harbour") == before != []


def test_no_query_is_syntax(repo):
    syntax = st.sampled_from(
        ['"', "*", "AND", "NEAR(", ")", "path:", "-", "^", "\0", " ", "{", "a"]
    )

    @given(st.lists(syntax | st.text(max_size=3), max_size=8).map("".join))
    def check(query):
        assert ("docs/guide.md", "Guide > Tides") in places(repo, f"harbour {query}")

    check()
