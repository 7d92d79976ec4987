from agent_hub.daemon.core.rotation import Rotation


def test_items_take_turns_and_a_costly_one_uses_up_later_rounds():
    rotation = Rotation(2, cost=len)
    for item in ("a", "b", "large", "gone", "c"):
        rotation.add(item)
    rotation.discard("gone")
    assert [rotation.next_round() for _ in range(5)] == [
        ["a", "b"],
        ["large"],
        [],
        ["c"],
        ["a", "b"],
    ]
