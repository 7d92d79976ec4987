import pytest

from tests.rig.repository import Repository


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    return Repository.create(tmp_path.resolve() / "a project")
