import json
import socket
import stat

import psutil
import pytest


def sign_in(hub):
    link = hub.cli("open", "--print").stdout.strip()
    assert link == f"{hub.url}/?token={hub.token}"
    return hub.request("GET", link.removeprefix(hub.url), headers={})


def test_it_listens_on_loopback_and_its_files_are_private(hub):
    connections = psutil.Process(hub.process.pid).net_connections("inet")
    assert [c.laddr.ip for c in connections if c.status == "LISTEN"] == ["127.0.0.1"]
    modes = {
        name: stat.S_IMODE((hub.home / name).stat().st_mode) for name in (".", "hub.sock", "token")
    }
    assert modes == {".": 0o700, "hub.sock": 0o600, "token": 0o600}
    assert hub.token not in hub.log.read_text()


def test_every_route_needs_the_token_over_tcp(hub):
    paths = hub.get("/api/openapi.json")["paths"]
    for path, methods in paths.items():
        for method in methods:
            for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer é"}):
                answer = hub.request(
                    method.upper(), path.replace("{", "").replace("}", ""), headers=headers
                )
                assert (answer.status, answer.error["category"]) == (401, "unauthorized"), path
    assert hub.request("GET", "/api/health", headers={}, token=hub.token).status == 401
    assert hub.request("GET", "/api/health", unix=True).status == 200


def test_the_link_is_traded_for_a_cookie_whose_writes_need_our_origin(hub):
    answer = sign_in(hub)
    assert (answer.status, answer.headers["Location"]) == (303, "/")
    assert {"HttpOnly", "SameSite=Strict"} <= set(answer.headers["Set-Cookie"].split("; "))
    cookie = {"Cookie": answer.headers["Set-Cookie"].split(";")[0]}
    assert hub.request("GET", "/api/health", headers=cookie).status == 200

    def write(**origin):
        body = {"path": str(hub.project)}
        return hub.request("POST", "/api/projects", body, headers=cookie | origin).status

    assert write() == write(Origin="null") == write(Origin="http://127.0.0.1:1") == 403
    assert write(Origin=hub.url) == 200
    assert hub.request("GET", "/?token=wrong", headers={}).status == 401
    page = hub.request("GET", "/?token=wrong", headers={"Accept": "text/html,*/*"})
    assert (page.status, page.headers.get_content_type()) == (401, "text/html")
    assert b"token is wrong. Run <code>agent-hub open</code>" in page.body
    page = hub.request("GET", "/", headers={"Accept": "text/html", "Host": "<b>"})
    assert page.status == 403 and b"&lt;b&gt;" in page.body
    away = hub.request("GET", f"/.//other.example/x?token={hub.token}", headers={})
    assert not away.headers["Location"].startswith("//")


def test_only_listed_hosts_are_served(unstarted_hub):
    unstarted_hub.configure(allowed_hosts=["Hub.example"])
    hub = unstarted_hub.start()

    def status(host, path="/api/health"):
        headers = {"Host": host, "Authorization": f"Bearer {hub.token}"}
        return hub.request("GET", path, headers=headers).status

    assert status("localhost:9000") == status("hub.example") == status("[::1]:1") == 200
    assert status("other.example") == status("localhost.other.example") == 403
    assert status("other.example", "/") == 403


def test_the_page_has_a_strict_policy_and_no_file_beside_the_ui_is_served(hub):
    for path in ("/", "/board/TASK-001", "/board/TASK-001-twin.md"):
        page = hub.request("GET", path, headers={})
        assert (page.status, page.headers.get_content_type()) == (200, "text/html")
        policy = page.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy
        assert "unsafe" not in policy
    for path in (
        "/static/__init__.py",
        "/static/../api/app.py",
        "/static/..%2fREADME.md",
        "/api/x",
    ):
        assert hub.request("GET", path).error["category"] == "not_found"


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"{", 400, "not JSON"),
        (b"\xff", 400, "not JSON"),
        (b"[" * 100_000, 400, "nested more than 64"),
        (b'{"path": ' + b"[" * 65 + b"]" * 65 + b"}", 400, "nested more than 64"),
        (b'{"path": 1}', 400, "path: it must be text"),
        (b'{"path": "/", "other": 1}', 400, "other: there is no such field"),
        (b'{"path": "/\\u0000\\udcb2"}', 400, "not the absolute path of a folder"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_body_is_refused_with_its_cause(hub, body, status, cause):
    answer = hub.request("POST", "/api/projects", body)
    assert (answer.status, cause in answer.error["message"]) == (status, True)


def test_a_long_request_line_is_refused_and_not_logged(hub):
    assert hub.request("GET", "/", token=hub.token, padding="x" * 70_000).status == 400
    assert hub.token not in hub.log.read_text()


def test_a_large_body_is_refused_before_it_is_sent(hub):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(20)
        connection.connect(str(hub.home / "hub.sock"))
        connection.sendall(b"POST /api/projects HTTP/1.0\r\nContent-Length: 9000000000\r\n\r\n")
        answer = b""
        while not answer.endswith(b"}}"):
            answer += connection.recv(4096)
    assert json.loads(answer.partition(b"\r\n\r\n")[2])["error"]["category"] == "too_large"
