"""The page's built files."""

import re

from aiohttp.test_utils import make_mocked_request

from agent_hub.api.http import assets


def test_every_file_that_the_page_names_is_served_and_sent_once(hub):
    names = re.findall(r'"(/static/[^"]+)"', hub.request("GET", "/board/TASK-001").body.decode())
    assert len(names) == 5
    for name in (*names, "/static/stream-worker.js", "/static/service-worker.js"):
        answer = hub.request("GET", name)
        assert answer.status == 200, name
        known = {"If-None-Match": answer.headers["ETag"]}
        assert hub.request("GET", name, headers=known).status == 304
    assert hub.request("GET", "/static/app.tsx").status == 404


async def test_a_page_that_was_not_built_says_how_to_build_it(tmp_path, monkeypatch):
    monkeypatch.setattr(assets, "_BUILT", tmp_path)
    answer = await assets.page(make_mocked_request("GET", "/"))
    assert answer.status == 503
    assert "npm run build" in answer.text
