"""Reading and writing small files whole. Standard library only, as the hook uses it."""

import codecs
import contextlib
import os
import stat

from agent_hub.daemon.core.errors import Invalid, TooLarge

StrPath = str | os.PathLike[str]


def read_bytes(path: StrPath, limit: int) -> bytes:
    """Read a regular file of at most `limit` bytes. Raises OSError, Invalid or TooLarge."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)  # a FIFO must not block us
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise Invalid("it is not a regular file")
        if status.st_size > limit:
            raise TooLarge(f"it has {status.st_size:,} bytes, and the limit is {limit:,}")
        with open(descriptor, "rb", closefd=False) as file:
            return file.read(min(limit, status.st_size + 4096))
    finally:
        os.close(descriptor)


def to_text(data: bytes) -> str:
    """Decode a file as editors save it: UTF-8 or UTF-16, any BOM, any line ending."""
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Invalid(f"line {line}: it is not UTF-8; save the file as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: StrPath, limit: int) -> str:
    return to_text(read_bytes(path, limit))


def write_atomically(path: StrPath, data: bytes, *, mode: int = 0o600, sync: bool = False) -> None:
    """Replace a file in one step. An existing file keeps its mode, and a symlink stays a link."""
    target = os.path.realpath(path)
    with contextlib.suppress(FileNotFoundError):
        mode = stat.S_IMODE(os.stat(target).st_mode)
    folder, name = os.path.split(target)
    scratch = os.path.join(folder, f".{name[:100]}.tmp.{os.urandom(4).hex()}")
    try:
        with open(os.open(scratch, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            os.fchmod(file.fileno(), mode)
            file.write(data)
            file.flush()
            if sync:
                os.fsync(file.fileno())
        os.replace(scratch, target)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(scratch)
        raise


def is_utf8(name: str) -> bool:
    """Tell whether a name from the OS was valid UTF-8."""
    return name.isascii() or not any("\ud800" <= character <= "\udfff" for character in name)
