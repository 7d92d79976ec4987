"""Turning desktop notifications on in `config.yaml`, with marked lines that can be taken out."""

import codecs
import re
from pathlib import Path

from agent_hub.daemon.core.errors import Conflict, Invalid
from agent_hub.watchers.formats import yaml_text
from agent_hub.watchers.formats.config import load_settings
from agent_hub.watchers.formats.fields import mapping
from agent_hub.watchers.hooks.settings_file import SettingsChange, read_content
from agent_hub.watchers.system.files import to_text

_MARK = b"  # added by agent-hub setup"
_SECTION = re.compile(rb"^notifications:[ \t]*(?:#.*)?\r?\n", re.M | re.I)
_INDENT = re.compile(rb"(?:[ \t]*(?:#.*)?\r?\n)*( *)")
_OUR_SETTING = re.compile(rb"^ +desktop: true" + _MARK + rb"\r?(?:\n|\Z)", re.M)
_OUR_SECTION = re.compile(rb"^notifications:" + _MARK + rb"\r?(?:\n|\Z)", re.M)


def plan_desktop_notifications(path: Path) -> SettingsChange:
    before = read_content(path)
    if load_settings(path).notifications.desktop:
        return SettingsChange(path, before, before, None)
    bom, text = _split_bom(before)
    end = b"\r\n" if b"\r\n" in text else b"\n"
    if section := _SECTION.search(text):
        at, head = section.end(), b""
        indent = (found := _INDENT.match(text, at)) and found[1]
    else:
        at, head, indent = len(text), b"notifications:" + _MARK + end, None
        if text and not text.endswith(b"\n"):
            head = end + head
    after = text[:at] + head + (indent or b"  ") + b"desktop: true" + _MARK + end + text[at:]
    if not _only_turns_on(text, after):
        raise Conflict(f"{path} was left as it is. Set `notifications.desktop` to true in it.")
    return SettingsChange(path, before, bom + after, None)


def plan_notification_removal(path: Path) -> SettingsChange:
    before = read_content(path)
    bom, text = _split_bom(before)
    after = _OUR_SETTING.sub(b"", text)
    if section := _OUR_SECTION.search(after):
        indent = _INDENT.match(after, section.end())
        if not (indent and indent[1]):  # else the user has put settings of their own in it
            after = _OUR_SECTION.sub(b"", after)
    return SettingsChange(path, before, before if after == text else (bom + after) or None, None)


def _split_bom(content: bytes | None) -> tuple[bytes, bytes]:
    content = content or b""
    text = content.removeprefix(codecs.BOM_UTF8)
    return content[: len(content) - len(text)], text


def _only_turns_on(before: bytes, after: bytes) -> bool:
    """Lines can't be added to every layout, nor beside a `desktop` that the user has set."""
    try:
        old, new = (mapping(yaml_text.load(to_text(text))) for text in (before, after))
    except Invalid:
        return False
    [key, *twice] = [key for key in new if str(key).lower() == "notifications"] or [""]
    section = dict(mapping(old.get(key)))
    if twice or any(str(name).lower() == "desktop" for name in section):
        return False
    return dict(new) == {**old, key: {**section, "desktop": True}}
