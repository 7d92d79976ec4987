"""Looking at a hub's archive from outside."""

import contextlib

from agent_hub.watchers.formats.compressed import zstd


def chat(hub, name, **query):
    return hub.get(f"/api/cognition/chat/{name}", **query)


def listed(hub):
    """Give whether each listed chat is archived, by its agent's id."""
    chats = hub.get("/api/cognition/chats", limit=5000)["sessions"]
    assert len({each["sdk_uuid"] for each in chats}) == len(chats)
    return {each["sdk_uuid"]: each["archived"] for each in chats}


def exported(hub, name, **query):
    answer = hub.request("GET", f"/api/cognition/chat/{name}/export", **query)
    assert answer.status == 200, answer.body
    return answer.body


def holders(hub, word):
    """Name the hub's files that hold a word, plainly or compressed."""
    found = []
    for path in hub.home.rglob("*"):
        with contextlib.suppress(OSError):
            data = path.read_bytes()
            if word.encode() in (zstd.decompress(data) if path.suffix == ".zst" else data):
                found.append(str(path.relative_to(hub.home)))
    return found


def rebuild(hub):
    """Start the hub again without its index."""
    hub.stop()
    for path in hub.home.glob("index.db*"):
        path.unlink()
    return hub.start()


def versions(hub, name):
    return hub.get(f"/api/cognition/chat/{name}/versions")["versions"]


def kept(hub, name):
    """Give the content of each version that the archive holds, the oldest first."""
    numbers = [each["version"] for each in versions(hub, name)]
    return [exported(hub, name, format="native", version=number) for number in numbers]
