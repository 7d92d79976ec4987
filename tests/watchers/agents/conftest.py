import shutil
import subprocess

import pytest


@pytest.fixture
def named_process():
    """Start processes that have an agent's name, in a folder, and do nothing."""
    started = []

    def start(name, cwd):
        started.append(subprocess.Popen([name, "600"], executable=shutil.which("sleep"), cwd=cwd))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()
