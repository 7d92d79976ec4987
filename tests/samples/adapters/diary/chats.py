"""An invented agent that keeps each conversation as lines of `{"who", "said", "at", "cwd"}`."""

import msgspec

from agent_hub.watchers.sdk import (
    ChatProvider,
    Digest,
    Facts,
    Message,
    Passage,
    Tail,
    Text,
    Transcript,
    decode,
    page_of,
)


def digest(transcript, state, budget):
    tail, facts = (
        msgspec.json.decode(state, type=tuple[Tail, Facts]) if state else (Tail(), Facts())
    )
    found = Digest(b"", facts)

    def start_over():
        found.reset, found.facts = True, Facts()

    for offset, line in tail.read(transcript.path, start_over):
        if entry := decode(line):
            kind = "prompt" if entry["who"] == "user" else "reply"
            found.passages.append(Passage(str(offset), kind, entry["at"], entry["said"]))
            found.facts.prompts += kind == "prompt"
            found.facts.title = found.facts.title or entry["said"][:80]
            found.facts.cwd, found.facts.updated_at = entry["cwd"], entry["at"]
    found.state = msgspec.json.encode((tail, found.facts))
    return found


def messages_in(path):
    return [
        Message(
            uuid=str(offset), role=entry["who"], ts=entry["at"], blocks=[Text(text=entry["said"])]
        )
        for offset, line in Tail().read(path)
        if (entry := decode(line))
    ]


class DiaryChats(ChatProvider):
    digest = staticmethod(digest)

    def roots(self):
        return self.homes

    def identify(self, path):
        return Transcript(str(path), path.stem) if path.suffix == ".log" else None

    async def read(self, transcript, state, window):
        path = transcript.path
        messages = await self.context.work.run(path, f"Reading {path}", messages_in, path)
        return page_of(messages, window)
