from agent_hub.daemon.git.collisions import FileEdit, among, pending


def shared(edits, uncommitted):
    found = among(
        pending([FileEdit(who, "/w", "/w", path, at) for who, path, at in edits], uncommitted)
    )
    return {who: [(c.path, c.session_ids) for c in theirs] for who, theirs in found.items()}


def test_each_session_is_told_of_the_others():
    edits = [("a", "x", 1), ("b", "x", 2), ("c", "x", 3), ("a", "own", 4), ("a", "x", 5)]
    assert shared(edits, {"x": 0, "own": 0}) == {
        "a": [("x", ["b", "c"])],
        "b": [("x", ["a", "c"])],
        "c": [("x", ["a", "b"])],
    }


def test_a_committed_file_is_no_collision():
    assert shared([("a", "x", 1), ("b", "x", 2)], {}) == {}


def test_taking_turns_with_a_commit_between_is_no_collision():
    assert shared([("a", "x", 1), ("b", "x", 3)], {"x": 2}) == {}
