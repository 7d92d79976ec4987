"""Cuts large blocks so that a page stays small, and writes one block out whole."""

import json
from pathlib import Path

from agent_hub.daemon.core.errors import NotFound
from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.history.chat import (
    MAX_RESULT_CHARS,
    Block,
    BlockPlace,
    Edit,
    Image,
    Message,
    Page,
    ToolCall,
    ToolResult,
)

MAX_BLOCK_CHARS = 200_000
MAX_MESSAGE_CHARS = 2_000_000
MAX_MESSAGE_IMAGE_CHARS = 12 * 1024 * 1024
# A text this short is never cut, so a call keeps its path and options beside a huge argument.
_SHORT_CHARS = 1000
# What an item of a list or an object counts for, apart from its text.
_ITEM_CHARS = 8


class _Budget:
    """A number of characters to hand out."""

    def __init__(self, chars: int) -> None:
        self.left, self.has_cut = chars, False

    def text(self, text: str) -> str:
        allowed = max(self.left, _SHORT_CHARS)
        self.left -= min(len(text), allowed)
        if len(text) <= allowed:
            return text
        self.has_cut = True
        return text[: allowed - 1] + "…"

    def optional(self, text: str | None) -> str | None:
        return text and self.text(text)

    def takes_item(self) -> bool:
        self.left -= _ITEM_CHARS
        has_room = self.left > -MAX_BLOCK_CHARS
        self.has_cut |= not has_room
        return has_room

    def value(self, value: object) -> object:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list):
            return [self.value(item) for item in value if self.takes_item()]
        return self.fields(value) if isinstance(value, dict) else value

    def fields(self, fields: dict[str, object]) -> dict[str, object]:
        return {self.text(k): self.value(v) for k, v in fields.items() if self.takes_item()}


def clip_page(page: Page) -> Page:
    return page.model_copy(update={"messages": list(map(clip_message, page.messages))})


def clip_message(message: Message) -> Message:
    """Give a message whose blocks are within the limits, with the cut ones in `clipped`."""
    blocks: list[Block] = []
    clipped, chars, images = set(message.clipped), MAX_MESSAGE_CHARS, _ImageBudget()
    for index, block in enumerate(message.blocks):
        budget = _Budget(allowed := min(chars, MAX_BLOCK_CHARS))
        blocks.append(_clip_block(block, budget, images))
        chars -= allowed - budget.left
        if budget.has_cut:
            clipped.add(index)
    if all(new is old for new, old in zip(blocks, message.blocks, strict=True)):
        return message
    return message.model_copy(update={"blocks": blocks, "clipped": sorted(clipped)})


def write_block(page: Page, place: BlockPlace, target: Path) -> None:
    """Write a block of the page to a file: its text, or for a tool call its input as JSON."""
    blocks = next((each.blocks for each in page.messages if each.uuid == place.message), [])
    block = blocks[place.index] if place.index < len(blocks) else None
    if block is None or isinstance(block, Image):
        message = one_line(place.message, 80)
        raise NotFound(f"The message {message} has no block {place.index} with text.")
    with target.open("w", encoding="utf-8", errors="replace", newline="") as file:
        if isinstance(block, ToolCall):
            json.dump(block.input, file, ensure_ascii=False, indent=2)
        else:
            file.write(block.text)


class _ImageBudget:
    def __init__(self) -> None:
        self._left = MAX_MESSAGE_IMAGE_CHARS

    def image(self, image: Image) -> Image:
        if len(image.data or "") > self._left:
            return Image(media_type=image.media_type)
        self._left -= len(image.data or "")
        return image


def _clip_block(block: Block, budget: _Budget, images: _ImageBudget) -> Block:
    """Give the block itself if nothing of it is cut."""
    if isinstance(block, Image):
        return images.image(block)
    if isinstance(block, ToolCall):
        return _clip_call(block, budget)
    if isinstance(block, ToolResult):
        text = block.text[: min(max(budget.left, _SHORT_CHARS), MAX_RESULT_CHARS)]
        budget.left -= len(text)
        omitted = block.omitted + len(block.text) - len(text)
        budget.has_cut, kept = omitted > 0, list(map(images.image, block.images))
        if not omitted and kept == block.images:
            return block
        return block.model_copy(update={"text": text, "omitted": omitted, "images": kept})
    text = budget.text(block.text)
    return block.model_copy(update={"text": text}) if budget.has_cut else block


def _clip_call(call: ToolCall, budget: _Budget) -> ToolCall:
    copies = _Budget(budget.left)  # the edits and the command repeat the input
    arguments = budget.fields(call.input)
    edits = [
        Edit(
            path=edit.path,
            old=copies.optional(edit.old),
            new=copies.optional(edit.new),
            diff=copies.optional(edit.diff),
        )
        for edit in call.edits
        if copies.takes_item()
    ]
    update = {"input": arguments, "edits": edits, "command": copies.optional(call.command)}
    budget.has_cut |= copies.has_cut
    return call.model_copy(update=update) if budget.has_cut else call
