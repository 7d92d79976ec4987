from agent_hub.daemon.trace.retention import MAX_BYTES, StoredTrace, expired

NOW = 1_800_000_000


def stored(name, days, size=1):
    return StoredTrace(name, NOW - days * 86_400, size)


def test_a_trace_stays_ninety_days():
    assert expired([stored("old", 91), stored("young", 89), stored("ahead", -5)], NOW) == ["old"]


def test_past_the_size_limit_the_oldest_go_and_never_one_of_today():
    half = MAX_BYTES // 2
    traces = [stored("c", 4), stored("a", 2, half), stored("b", 3, half), stored("today", 0, 2**40)]
    assert expired(traces, NOW) == ["c"]
