import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_hub.daemon.board.rules import Policy
from agent_hub.daemon.core.errors import Invalid
from agent_hub.watchers.tasks.config import CONFIG, BoardConfig, parse
from agent_hub.watchers.tasks.frontmatter import Malformed


def test_spellings_and_defaults():
    policy = parse(
        "---\nSwimlanes: [core]\nwip-limits: {In Progress: '2', testing: null}\nother: 1\n"
        "workflow_policy: {Require_Ready_Label: No}\nlabel_families: {area: [ui, db]}\n"
    )
    assert policy.wip_limits == {"in_progress": 2, "emergency": 2}
    assert (policy.require_ready_label, policy.block_in_progress_to_complete) == (False, True)
    assert (policy.swimlane("CORE"), policy.labels) == ("core", ("ui", "db"))


def test_time_limits_have_defaults_and_archiving_has_none():
    policy = parse("workflow_policy: {Testing SLA Hours: '0.5', blocked_sla_hours: 0}\n")
    assert policy.overdue_after == {"in_progress": 86_400, "testing": 1800, "icebox": 30 * 86_400}
    assert policy.archive_after == {}
    policy = parse("workflow_policy: {complete_auto_archive_days: 2, icebox_stale_days: null}\n")
    assert (policy.archive_after, "icebox" in policy.overdue_after) == (
        {"complete": 172_800},
        False,
    )
    for wrong in ("-1", "soon", "1,5", "[1]"):
        with pytest.raises(Malformed, match="icebox_auto_archive_days must be a number"):
            parse(f"workflow_policy:\n  icebox_auto_archive_days: {wrong}\n")


def test_no_config_and_a_wrong_one(tmp_path):
    config = BoardConfig(tmp_path)
    assert config.policy() == Policy()
    (tmp_path / CONFIG).parent.mkdir()
    (tmp_path / CONFIG).write_text("swimlanes: [core]\nwip_limits:\n  testing: many\n")
    with pytest.raises(Invalid, match=r"scrumban-config\.yaml, line 2: .*testing.*whole number"):
        config.policy()


KEYS = ["swimlanes", "wip_limits", "workflow_policy", "label_families", "task_id_scheme"]
VALUES = st.recursive(
    st.sampled_from(["id", "testing", "per_session_wip", "namespaced", "1", "null", "yes"]),
    lambda inner: st.tuples(st.sampled_from(["[{}, {}]", "{{{}: {}}}"]), inner, inner).map(
        lambda parts: parts[0].format(*parts[1:])
    ),
    max_leaves=6,
)


@given(st.sampled_from(KEYS), VALUES)
def test_fuzz_any_shape_is_a_policy_or_a_named_mistake(key, value):
    try:
        assert len(parse(f"{key}: {value}\n").columns()) == 7
    except Malformed as error:
        assert error.line == 1
