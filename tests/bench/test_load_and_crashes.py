"""The load and crash benchmarks at a small size, with their checks and without their timings."""

from tests.bench import crashes, load


def test_every_client_ends_on_the_daemons_state(unstarted_hub):
    outcome = load.run(unstarted_hub, seconds=3, sessions=10, rate=200, clients=10)
    assert outcome.latencies["lifecycle"].total() > 0
    assert outcome.latencies["activity"].total() > 0
    assert (outcome.never_arrived, outcome.gaps, outcome.wrong_states) == (0, 0, 0)
    assert outcome.dropped_healthy == 0
    assert outcome.latencies[f"activity{load.LINKED}"].total() > 0
    assert all(outcome.sends) and (outcome.wrong_prompts, outcome.wrong_copies) == ([], 0)


def test_nothing_acknowledged_is_lost_or_doubled_by_a_kill(unstarted_hub):
    writes, _, faults = crashes.run(unstarted_hub, kills=5)
    assert min(writes.values()) > 0
    assert faults == []
