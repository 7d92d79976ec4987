import json
import subprocess

from agent_hub.watchers.agents.claude.trust import is_trusted


def test_trust_covers_the_folders_below_but_no_repository(tmp_path):
    record, plain, clone = tmp_path / ".claude.json", tmp_path / "plain", tmp_path / "clone"
    plain.mkdir()
    subprocess.run(["git", "init", "-q", clone], check=True)
    assert not is_trusted(record, str(plain))

    record.write_text(json.dumps({"projects": {str(tmp_path): {"hasTrustDialogAccepted": True}}}))
    assert is_trusted(record, str(plain))
    assert not is_trusted(record, str(clone))

    for damaged in ("{", "[]", '{"projects": 1}'):
        record.write_text(damaged)
        assert not is_trusted(record, str(plain))
