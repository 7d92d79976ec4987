from tests.rig.board import Board
from tests.rig.stand_ins import assistant


def test_a_call_made_before_the_first_reply_is_written_gets_its_model(hub, stand_in):
    board, agent = Board(hub), stand_in().status("busy")
    task = board.create(by=hub.wait_agent(pid=agent.pid)["session_id"])
    assert board.history(task)["summary"]["executor"]["model"] is None
    agent.append(assistant("On it", model="claude-haiku-4-5"))
    hub.wait_agent(model="claude-haiku-4-5")
    assert board.history(task)["summary"]["executor"]["model"] == "claude-haiku-4-5"
