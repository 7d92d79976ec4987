"""A scratch git repository that none of the machine's git settings reach."""

import os
import subprocess
from pathlib import Path


class Repository:
    def __init__(self, path, env=None):
        self.path = Path(path)
        self.env = env or {"PATH": os.environ["PATH"], "HOME": str(self.path.parent)}

    @classmethod
    def create(cls, path, env=None):
        repository = cls(path, env)
        repository.path.mkdir(parents=True, exist_ok=True)
        repository.git("init", "--quiet", "--initial-branch=main")
        repository.git("config", "user.name", "Test")
        repository.git("config", "user.email", "test@example.invalid")
        # From git 2.47 it outlives the commit that starts it, and holds a lock meanwhile.
        repository.git("config", "maintenance.auto", "false")
        return repository

    def run(self, *command):
        return subprocess.run(
            command,
            cwd=self.path,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=200,
        )

    def git(self, *arguments):
        done = self.run("git", *arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout.rstrip("\n")

    def write(self, name, content):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    def script(self, name, body, shell="#!/bin/sh\n"):
        file = self.write(name, f"{shell}{body}\n")
        file.chmod(0o755)
        return file

    def commit(self, files=None, message="Change"):
        """Write the files, commit everything, and return the sha."""
        for name, content in (files or {}).items():
            self.write(name, content)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self.head()

    def head(self):
        return self.git("rev-parse", "HEAD")

    def changed_by(self, revision="HEAD"):
        names = self.git("show", "--name-only", "--no-renames", "--format=", "-z", revision)
        return sorted(filter(None, names.split("\0")))

    def status(self):
        return sorted(self.git("status", "--porcelain", "--untracked-files=all").splitlines())

    def locks(self):
        return sorted((self.path / ".git").rglob("*.lock"))

    def worktree(self, name):
        self.git("worktree", "add", "--quiet", str(self.path.parent / name))
        return Repository(self.path.parent / name, self.env)
