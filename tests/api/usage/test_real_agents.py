"""Each of the other real agents' replies is priced by its model and its cached tokens."""

import pytest

from tests.rig.hub import eventually
from tests.rig.real_agents import AgentRig
from tests.rig.spending import usage


@pytest.mark.parametrize("name", ["copilot", "opencode", "gemini", "qwen", "pi"])
def test_a_cached_reply(unstarted_hub, name):
    hub = unstarted_hub
    hub.configure(prices={"*": {"input": 1000, "cache_read": 100, "output": 10_000}})
    with AgentRig(name, hub) as rig:
        rig.run("run" if name == "opencode" else "-p", "SCRIPT: say cached")
    hub.start()
    [row] = eventually(lambda: usage(hub, by="model", since="2d")["rows"])
    assert row["key"] == ("gemini-2.5-pro" if name == "gemini" else "mock-model")
    assert (row["input_tokens"], row["cache_read_tokens"]) == (1200, 1000)
    assert row["cost_usd"] == pytest.approx(0.2 + 0.1 + 0.2)
