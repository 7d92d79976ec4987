"""Giving memory back to the system after a backlog."""

import contextlib


def release() -> None:
    """glibc keeps what was freed amid its heaps until it is asked. Other systems need no asking."""
    import ctypes

    with contextlib.suppress(AttributeError, OSError):
        ctypes.CDLL(None).malloc_trim(0)
