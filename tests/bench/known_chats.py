"""Draws queries from Claude Code transcripts, so that the right chat of each is known.

It imitates someone who remembers two words of one message. A word is drawn the more often, the more
the message repeats it and the fewer chats have it. The transcripts are read without the hub's code.
"""

import json
import math
import random
import re
from collections import Counter, defaultdict
from typing import NamedTuple

_WORD = re.compile(r"\b[a-z]{3,}\b")
_KINDS = {
    "prompt": "Two words of a prompt",
    "reply": "Two words of a reply",
    "tool": "Two words of a tool call",
    "output": "Two words of tool output",
}


class Question(NamedTuple):
    query: str
    chat: str


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _texts(record):
    content = record["message"]["content"]
    for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
        match block:
            case {"type": "text", "text": text} if record["type"] == "assistant":
                yield "reply", text
            case {"type": "text", "text": text} if not text.startswith(("<", "[")):
                yield "prompt", text
            case {"type": "tool_use", "input": arguments}:
                yield "tool", " ".join(_strings(arguments))
            case {"type": "tool_result", "content": str(text) | [{"text": text}, *_]}:
                yield "output", text


def _messages(path):
    """Give the words of each message, by its kind."""
    found = defaultdict(list)
    for line in path.read_bytes().splitlines():
        try:
            record = json.loads(line)
        except ValueError:
            continue
        spoken = isinstance(record, dict) and record.get("type") in ("user", "assistant")
        if spoken and not (record.get("isMeta") or record.get("isCompactSummary")):
            for kind, text in _texts(record):
                if len(words := Counter(_WORD.findall(text.lower()))) > 1:
                    found[kind].append(words)
    return found


class KnownChats:
    def __init__(self, config):
        paths = sorted(config.glob("projects/*/*.jsonl"))
        self.chats = {path.stem: held for path in paths if (held := _messages(path))}
        self._random = random.Random(1)
        # For each word, how many prompts and replies of each chat have it.
        self._said = defaultdict(Counter)
        self._spread = Counter()
        for chat, kinds in self.chats.items():
            self._spread.update({word for each in kinds.values() for one in each for word in one})
            for message in (*kinds["prompt"], *kinds["reply"]):
                for word in message:
                    self._said[word][chat] += 1

    def questions(self, count):
        """Give up to `count` questions of each set, by the set's name."""
        sets = {name: self._draw(count, kind) for kind, name in _KINDS.items()}
        sets["One word of a first prompt"] = self._draw(count, "prompt", words=1, first=True)
        sets["Two words of a prompt, one with or without -s"] = [
            Question(query[:-1] if query.endswith("s") else f"{query}s", chat)
            for query, chat in self._draw(count, "prompt")
        ]
        sets["A word that one chat keeps coming back to"] = self._subjects(count)
        return {name: questions for name, questions in sets.items() if questions}

    def _draw(self, count, kind, words=2, first=False):
        chats = [chat for chat, kinds in self.chats.items() if kinds[kind]]
        questions = []
        for chat in self._random.choices(chats, k=count if chats else 0):
            messages = self.chats[chat][kind]
            message = messages[0] if first else self._random.choice(messages)
            weights = {
                word: times * math.log(1 + len(self.chats) / self._spread[word])
                for word, times in message.items()
            }
            drawn = []
            for _ in range(words):
                drawn += self._random.choices(list(weights), list(weights.values()))
                del weights[drawn[-1]]
            questions.append(Question(" ".join(drawn), chat))
        return list(dict.fromkeys(questions))

    def _subjects(self, count):
        """Several chats say the word, and one in at least twice as many messages as any other."""
        questions = []
        for word, chats in self._said.items():
            if len(chats) >= 3:
                (chat, most), (_, second) = chats.most_common(2)
                if most >= max(3, 2 * second):
                    questions.append(Question(word, chat))
        return self._random.sample(questions, min(count, len(questions)))
