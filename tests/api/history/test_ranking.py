"""The order, the groups and the filters of a search."""

import json
import time
from datetime import UTC, datetime

from agent_hub.daemon.history.words import MAX_OUTPUT_CHARS

RANKED = {"sort": "relevance", "in": "output"}


def days_ago(days):
    return datetime.fromtimestamp(time.time() - days * 86_400, UTC).isoformat()


def pages(hub, **query):
    found, cursor = [], None
    while not found or cursor:
        page = hub.get("/api/search", cursor=cursor, **query)
        found, cursor = [*found, page["hits"]], page["next_cursor"]
    return found


def test_titles_and_prompts_come_first_and_output_only_when_asked(hub, new_script, found):
    script = new_script()
    script.prompt("begin")
    script.prompt("the gasket")
    script.reply("the gasket")
    script.call("Bash", {"command": "the gasket"})
    output = script.result([{"type": "text", "text": "the gasket"}])
    script.raw({"type": "custom-title", "customTitle": "the gasket"})
    hits = found("gasket", 5, **RANKED)
    assert [hit["kind"] for hit in hits] == ["title", "prompt", "reply", "tool", "output"]
    assert sorted({hit["score"] for hit in hits}, reverse=True) == [hit["score"] for hit in hits]
    assert hits[-1]["uuid"] == output
    plain = found("gasket", 3)
    assert [(hit["kind"], hit["score"]) for hit in plain] == [
        (kind, None) for kind in ("tool", "reply", "prompt")
    ]
    assert found("gasket", 4, **{"in": "output"})[0]["kind"] == "output"
    assert {hit["kind"] for hit in found("gask", 2, kind="Output, reply")} == {"output", "reply"}
    script.raw({"type": "custom-title", "customTitle": "the washer"})
    found("washer", **RANKED), found("gasket", 4, **RANKED)


def test_the_newer_of_equals_wins_and_dates_filter(hub, new_script, found):
    for age, text in ((400, "a gasket"), (0, "b gasket"), (20, "c gasket")):
        new_script().reply(text, timestamp=days_ago(age))
    new_script().reply(f"d gasket {'and so on ' * 100}", timestamp=days_ago(0))
    assert [hit["snippet"][0] for hit in found("gasket", 4, **RANKED)] == list("bcad")
    found("gasket", 2, since="1W"), found("gasket", 3, since=days_ago(30)[:10])
    found("gasket", 1, since="30d", until=str(time.time() - 86_400))
    found("gasket", 4, until=time.strftime("%Y-%m-%d"))
    for wrong in ({"since": "soon"}, {"until": "9999-12-31"}, {"kind": "x"}, {"in": "x"}):
        assert hub.request("GET", "/api/search", q="a", **wrong).status == 400, wrong
    for cursor in ("0_-1", "2_1", "0_99999", "0_²"):
        assert hub.request("GET", "/api/search", q="a", cursor=cursor, **RANKED).status == 400


def test_one_chat_does_not_crowd_out_the_others(unstarted_hub, new_script):
    hub, loud = unstarted_hub, new_script()
    loud.prompt("begin")
    for _ in range(1100):
        loud.prompt("gasket")
    for _ in range(4):
        new_script().reply(f"a gasket {'and so on ' * 20}")
    hub.start().wait_indexed()
    for sort in ("relevance", "newest"):
        chats = pages(hub, q="gask", sort=sort, group="chat", limit=2)
        assert [len({hit["sdk_uuid"] for hit in page}) for page in chats] == [2, 2, 1]
        counts = [hit["chat_hits"] for page in chats for hit in page]
        assert sorted(counts) == [1] * 4 + [1100] * 3
        hits = [hit for page in pages(hub, q="gasket", sort=sort, limit=400) for hit in page]
        assert len(hits) == len({(hit["sdk_uuid"], hit["uuid"]) for hit in hits}) == 1104
    printed = hub.cli("search", "gasket", "--sort", "relevance", "--by-chat").stdout
    assert "and 1,097 more" in printed and printed.count("ses-claude-") == 5


def test_output_is_searched_as_far_as_a_chat_shows_it(hub, new_script, found):
    script = new_script()
    script.call("Bash", {"command": "make"})
    script.result("src/café_naïve.py: 失敗しました".rjust(MAX_OUTPUT_CHARS) + " beyond")
    for text in ("src/cafe_naive.py", "失敗", "cafe_nai", '"py 失"'):
        found(text, **RANKED)
    for text in ("beyond", "ca.e", "output:src", "naive_cafe", "x" * 1000):
        found(text, 0, **RANKED)
    assert "--in output" in hub.cli("search", "naive").stderr
    arguments = "search", "naive", "--in", "output", "--since", "2001-01-01", "--json"
    assert [hit["kind"] for hit in json.loads(hub.cli(*arguments).stdout)["hits"]] == ["output"]


def test_a_ranked_search_finds_other_forms_of_a_word_after_the_word_itself(hub, new_script, found):
    for text in ("retry", "retry", "retry", "Retries", "retrying", "retrieve"):
        new_script().reply(f"we {text} once")
    hits = found("retry once", 5, **RANKED)
    marked = [hit["snippet"][slice(*hit["marks"][0])] for hit in hits]
    assert marked[:3] == ["retry"] * 3 and set(marked[3:]) == {"Retries", "retrying"}
    found("retried", 5, **RANKED), found('"retry" once', 3, **RANKED), found("retry", 3)


def test_a_chat_about_a_word_comes_before_one_that_mentions_it(hub, new_script, found):
    about, passing = new_script(), new_script()
    for _ in range(3):
        about.reply("the gasket leaks")
    passing.reply("the gasket")
    assert found("gasket", 4, **RANKED)[0]["sdk_uuid"] == passing.sdk_uuid
    hits = found("gasket", 4, group="chat", **RANKED)
    assert hits[0]["sdk_uuid"] == about.sdk_uuid and hits[0]["score"] > hits[3]["score"]


def test_good_output_comes_before_a_thousand_poor_messages(unstarted_hub, new_script, found):
    script = new_script()
    for _ in range(1100):
        script.reply(f"gasket {'and so on ' * 20}")
    script.call("Bash", {"command": "make"})
    script.result("gasket")
    unstarted_hub.start()
    assert found("gasket", limit=1, **RANKED)[0]["kind"] == "output"
