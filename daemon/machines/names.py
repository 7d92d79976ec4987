"""How another machine's things are named here: `ID@machine` and `machine:/path`.

No local id holds an `@`, and every local path starts with `/`. So nothing that another hub sends
can pass for a session or a folder of this machine.
"""


def remote_id(id: str, machine: str) -> str:
    return f"{id}@{machine}"


def remote_path(path: str, machine: str) -> str:
    return f"{machine}:{path}"


def split_id(name: str) -> tuple[str, str | None]:
    """Give the id as its own hub knows it, and the machine, if it names one."""
    id, at, machine = name.rpartition("@")
    return (id, machine) if at and id else (name, None)


def split_path(name: str) -> tuple[str, str | None]:
    """Give the path as its own hub knows it, and the machine, if it names one."""
    machine, colon, path = name.partition(":")
    return (path, machine) if colon and machine and "/" not in machine else (name, None)
