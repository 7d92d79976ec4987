"""What each kind of service gets of an agent's text. Their addresses lead to a loopback server."""

import json
import re
import socket
import subprocess
import sys

import pytest
from apprise.plugins.discord import NotifyDiscord
from apprise.plugins.slack import NotifySlack
from apprise.plugins.telegram import NotifyTelegram

from agent_hub.watchers.notifications.push import child
from agent_hub.watchers.notifications.push.message import PushMessage
from tests.rig.push_service import TOPIC, PushService

TEXT = "@everyone <!channel> <@U1> <b>rm *.a *.b</b> [here](https://x.test)"
LINK = "https://hub.test/?session=ses-1%40box&request=ab"


@pytest.fixture
def service(monkeypatch):
    with PushService() as service:
        monkeypatch.setattr(NotifySlack, "webhook_url", f"http://{service.host}")
        monkeypatch.setattr(NotifyTelegram, "notify_url", f"http://{service.host}/bot")
        monkeypatch.setattr(NotifyDiscord, "notify_url", f"http://{service.host}")
        connect = socket.getaddrinfo

        def only_loopback(host, *rest, **options):
            assert host == "127.0.0.1"
            return connect(host, *rest, **options)

        monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
        yield service


def sent(service, url):
    assert child.send(PushMessage([url], TEXT, TEXT, LINK)) == []
    post = service.posts.pop()
    assert not re.search(r"@(everyone|U1)|<!channel", json.dumps(post))
    return json.loads(json.dumps(post, ensure_ascii=False).replace("\u200b", ""))


def test_an_agents_text_makes_no_mention_and_no_markup(service):
    ntfy = sent(service, service.ntfy)
    assert ntfy["message"] == f"{TEXT}\n{LINK}" and "X-Markdown" not in ntfy["headers"]
    assert ntfy["headers"]["X-Click"] == LINK.replace("%40", "@")

    slack = sent(service, "slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ")
    assert slack["mrkdwn"] is False and "<" not in json.dumps(slack["attachments"])

    telegram = sent(service, "tgram://123456789:abcdefg_hijklmnop/100")
    assert telegram["parse_mode"] == "HTML" and telegram["text"].count("&lt;b&gt;rm") == 2

    discord = sent(service, f"discord://{'1' * 24}/{'t' * 64}")["content"]
    for text in (discord, sent(service, f"mmost://{service.host}/token")["text"]):
        assert text.count(r"rm \*") == text.count(r"\[here\]") == 2 and text.endswith(LINK)


def test_each_failure_is_named_by_its_place_and_the_others_are_still_sent(service, monkeypatch):
    monkeypatch.setattr(child, "SEND_SECONDS", 3)
    with PushService() as hanging, socket.socket() as closed:
        hanging.answering.clear()
        closed.bind(("127.0.0.1", 0))
        gone = f"ntfy://127.0.0.1:{closed.getsockname()[1]}/{TOPIC}?mode=private"
        urls = [f"{hanging.ntfy}&rto=60", gone, f"nothing://{TOPIC}", service.ntfy]
        assert child.send(PushMessage(urls, "title", "text", None)) == [
            "ntfy (URL 1 of `notifications.apprise`) did not answer within 3 s.",
            "ntfy (URL 2 of `notifications.apprise`) could not be reached.",
            "Apprise can't use URL 3 of `notifications.apprise`. Check its form.",
        ]
    assert len(service.posts) == 1


def test_the_daemon_imports_neither_apprise_nor_segno():
    program = "import sys, agent_hub.api.serve; print({'apprise', 'segno'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-P", "-c", program], text=True) == "set()\n"
