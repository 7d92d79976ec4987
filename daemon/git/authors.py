"""Who made each change in a shared checkout. Git does not know, so the transcripts decide."""

from collections import Counter
from collections.abc import Collection, Iterable

from agent_hub.daemon.git.changes import Author, FileChange
from agent_hub.daemon.presence.agent import LineCount

_NOTICES: dict[Author, str] = {
    "several": "This session and another both edited {}, and their lines can't be told apart.",
    "unknown": "No transcript says who changed {}: it may be this session, another one or you.",
    "others": "Only other sessions or the hub edited {}.",
    "earlier": "Changes to {} were there before this session began.",
}


def author_of(
    file: FileChange, *, own: Collection[str], others: Collection[str], earlier: Collection[str]
) -> Author:
    """`own` and `others` are the paths known to be written by this session and by the rest."""
    names = (file.path, file.old_path)
    by_others = any(name in others for name in names)
    if any(name in own for name in names):
        return "several" if by_others else "session"
    if by_others:
        return "others"
    return "earlier" if file.path in earlier else "unknown"


def notices(files: Iterable[FileChange]) -> list[str]:
    counts = Counter(file.by for file in files)
    return [
        sentence.format(f"{counts[by]:,} file{'' if counts[by] == 1 else 's'}")
        for by, sentence in _NOTICES.items()
        if counts[by]
    ]


def line_count(files: Iterable[FileChange], *, alone: bool) -> LineCount | None:
    """Count what the session changed. A change of unknown origin counts if it worked `alone`."""
    counted = (None, "session", "several", *(["unknown"] if alone else []))
    if not (own := [file for file in files if file.by in counted]):
        return None
    added, removed = sum(file.added for file in own), sum(file.removed for file in own)
    return LineCount(added=added, removed=removed, files=len(own))
