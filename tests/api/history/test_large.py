import json
import os
import shutil
import signal

from agent_hub.daemon.history.chat import MAX_RESULT_CHARS
from agent_hub.daemon.history.clipping import MAX_BLOCK_CHARS
from tests.api.history.test_adapters import LONG, SAMPLE, write
from tests.rig.hub import eventually
from tests.rig.stand_ins import assistant, tool_call, user

HUGE = 'é "quoted" \\ line\r\n' * 80_000


def whole(hub, name, message):
    [index] = message["clipped"]
    route = f"/api/cognition/chat/{name}/block"
    answer = hub.request("GET", route, message=message["uuid"], index=index)
    assert answer.status == 200
    return answer.body.decode()


def test_large_blocks_are_cut_in_a_page_and_can_be_fetched_whole(unstarted_hub, new_script):
    hub, script = unstarted_hub, new_script()
    shutil.copytree(SAMPLE, hub.home / "adapters" / "diary")
    write(hub, "monday", HUGE)
    script.prompt(HUGE)
    script.call("Write", {"content": HUGE, "file_path": "/code/big.txt"})
    script.result(HUGE)
    script.reply("Done")
    route = f"/api/cognition/chat/{script.sdk_uuid}"
    answer = hub.start().request("GET", route)
    prompt, call, result, reply = answer.json["messages"]
    assert len(answer.body) < 5 * MAX_BLOCK_CHARS and reply["clipped"] == []
    assert call["blocks"][0]["input"]["file_path"] == "/code/big.txt"
    assert result["blocks"][0]["omitted"] == len(HUGE) - MAX_RESULT_CHARS
    assert whole(hub, script.sdk_uuid, prompt) == whole(hub, script.sdk_uuid, result) == HUGE
    assert json.loads(whole(hub, script.sdk_uuid, call))["content"] == HUGE
    for wrong in ({"message": "none such"}, {"message": reply["uuid"], "index": 1}):
        assert hub.request("GET", f"{route}/block", **wrong).status == 404

    [message] = hub.get("/api/cognition/chat/monday")["messages"]
    assert len(message["blocks"][0]["text"]) == MAX_BLOCK_CHARS
    assert whole(hub, "monday", message) == HUGE


def test_presence_follows_a_turn_through_a_huge_line(hub, stand_in):
    agent = stand_in().append(user("Go")).status("busy")
    hub.wait_agent(pid=agent.pid)
    agent.append(tool_call("Write", {"content": HUGE, "file_path": "/code/big.txt"}))
    assert "big.txt" in eventually(lambda: hub.wait_agent(pid=agent.pid)["activity"])
    agent.append(assistant("Written"))
    hub.wait_agent(pid=agent.pid, last_reply="Written")


# While a file `hold` exists, a child's digest writes its pid there and waits.
HOLD = """
import os, sys, time
if "child_side" in " ".join(sys.orig_argv):
    from agent_hub.daemon.history import packing
    plain, hold = packing.pack, os.path.join(os.path.dirname(__file__), "hold")
    def pack(digester, job):
        while (job.base or "diary" in job.file.agent) and os.path.exists(hold):
            with open(hold, "r+") as file:
                file.write(f"{os.getpid():<10}")
            time.sleep(0.02)
        return plain(digester, job)
    packing.pack = pack
"""


def hold_digests(hub):
    (hub.root / "sitecustomize.py").write_text(HOLD)
    hub.env["PYTHONPATH"] = str(hub.root)
    (hold := hub.root / "hold").touch()
    return hold


def test_a_transcript_is_indexed_although_its_reader_was_killed(unstarted_hub, found):
    hub, hold = unstarted_hub, hold_digests(unstarted_hub)
    shutil.copytree(SAMPLE, hub.home / "adapters" / "diary")
    write(hub, "monday", "walrus", LONG)
    hub.start()
    os.kill(killed := int(eventually(hold.read_text)), signal.SIGKILL)
    eventually(lambda: int(hold.read_text()) != killed)
    hold.unlink()
    found("walrus")
    assert hub.get("/api/doctor")["skipped"] == {}


def test_the_end_of_a_long_chat_is_read_before_it_is_indexed(unstarted_hub, new_script):
    hub, script, hold = unstarted_hub, new_script(), hold_digests(unstarted_hub)
    for _ in range(40):
        script.call("Read", {})
        script.result("x" * 2**20)
    parent = script.turn("kept")
    script.turn("taken back")
    script.turn("last", parentUuid=parent)
    route = f"/api/cognition/chat/{script.sdk_uuid}"
    early = hub.start().get(route, limit=4)
    assert early["partial"] and "taken back" not in json.dumps(early["messages"])
    hold.unlink()
    hub.wait_indexed()
    late = hub.get(route, limit=4)
    assert not late["partial"] and late["messages"] == early["messages"]
    assert not hub.get(route, before=early["before"], limit=1)["reset"]
