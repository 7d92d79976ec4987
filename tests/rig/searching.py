"""Checks that search agrees with what a chat shows, for any agent."""

import re

from tests.rig.hub import eventually


def check_output_is_found(hub, name):
    """The first word of each tool's output must lead to the message that shows it."""
    shown = {
        (words[0], message["uuid"])
        for message in hub.get(f"/api/cognition/chat/{name}")["messages"]
        for block in message["blocks"]
        if block["type"] == "tool_result"
        and not block["denied"]
        and (words := re.findall(r"[^\W_]+", block["text"]))
    }
    assert shown

    def check():
        for word, uuid in shown:
            hits = hub.get("/api/search", q=word, kind="output", session=name)["hits"]
            assert uuid in [hit["uuid"] for hit in hits], (word, hits)
        return True

    eventually(check)
