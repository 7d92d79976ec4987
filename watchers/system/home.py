"""Where the hub keeps its files. Standard library only, unless the platform's folders are asked."""

import os
from pathlib import Path

from agent_hub.daemon.core.errors import Unavailable

# `sun_path` holds 104 bytes on macOS and 108 on Linux, with the closing NUL.
MAX_SOCKET_PATH = 103 if os.uname().sysname == "Darwin" else 107


class Home:
    def __init__(self, root: Path, config: Path | None = None, cache: Path | None = None) -> None:
        """`root` holds all that can't be rebuilt. Settings and the cache may lie elsewhere."""
        self.root = root
        self.config_dir, self.cache_dir = config or root, cache or root
        self.config = self.config_dir / "config.yaml"
        self.roles = self.config_dir / "roles"
        self.adapters = self.config_dir / "adapters"
        self.daemon_json = root / "daemon.json"
        self.lock = root / "daemon.lock"
        self.token = root / "token"
        self.socket = root / "hub.sock"
        self.sessions = root / "sessions"
        self.chats = root / "chats"
        self.archive = root / "archive"
        self.traces = root / "traces"
        self.limits = root / "limits"
        self.hub_db = root / "hub.db"
        self.index_db = self.cache_dir / "index.db"
        self.word_index = self.cache_dir / "search"

    @classmethod
    def find(cls) -> "Home":
        if given := os.environ.get("AGENT_HUB_HOME"):
            return cls(Path(os.path.abspath(os.path.expanduser(given))))
        from platformdirs import PlatformDirs

        folders = PlatformDirs("agent-hub")
        return cls(folders.user_data_path, folders.user_config_path, folders.user_cache_path)

    def create(self) -> None:
        try:
            for folder in (self.root, self.cache_dir, self.sessions, self.traces, self.limits):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            for folder in (self.root, self.cache_dir):
                if folder.stat().st_mode & 0o077:
                    folder.chmod(0o700)
        except OSError as error:
            raise Unavailable(f"Can't set up {error.filename}: {error.strerror}.") from error
