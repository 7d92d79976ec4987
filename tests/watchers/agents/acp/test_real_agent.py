"""The quickest of the real ACP agents. `make agents` runs the same chat with the others."""

from tests.agents import hub_chat


def test_a_hub_chat_with_the_real_copilot(unstarted_hub):
    hub_chat.check("copilot", unstarted_hub)
