import json

import pytest

ENTRIES = [
    {"id": "E1", "section": "scope", "question": "Where?", "answer": "Only src/. Nothing else."},
    {"id": "E2", "section": "scope", "question": "Lint?", "answer": "No E501", "parent": "E1"},
]


@pytest.fixture
def cli(unstarted_hub):
    """The command with no daemon, beside a ledger file."""
    (unstarted_hub.project / "ledger.json").write_text(json.dumps(ENTRIES))
    return lambda *words, **options: unstarted_hub.cli("ledger", *words, **options)


def test_a_file_is_shown(cli):
    assert cli("show", "ledger.json").stdout == (
        "## Ledger\n\n### scope\n"
        "- Where? Only src/. Nothing else. (E1)\n"
        "  - Lint? No E501 (E2, refines E1)\n"
    )
    assert json.loads(cli("show", "ledger.json", "--json").stdout) == [
        ENTRIES[0] | {"parent": ""},
        ENTRIES[1],
    ]


def test_a_false_citation_has_a_way_out_and_the_prompt_is_checked(cli, unstarted_hub):
    failed = cli("validate", "ledger.json", check=False)
    assert failed.returncode == 1
    assert "E2 cites E501" in failed.stdout
    assert "--dismiss E501" in failed.stdout
    refused = cli("assemble", "ledger.json", check=False)
    assert (refused.returncode, refused.stdout) == (1, "")

    prompt = cli("assemble", "ledger.json", "--dismiss", "E501").stdout
    file = unstarted_hub.project / "prompt.xml"
    file.write_text(prompt, encoding="utf-8-sig", newline="\r\n")
    check = ("validate", "ledger.json", "--dismiss", "E501", "--prompt", "prompt.xml")
    assert cli(*check).stdout == "Valid: 2 entries, and the prompt matches.\n"
    file.write_text(prompt.replace("Nothing", "Anything"))
    [failure] = json.loads(cli(*check, "--json", check=False).stdout)["failures"]
    assert (failure["kind"], failure["id"]) == ("invented_text", "E1.2")


def test_a_missing_file_is_not_taken_for_a_session(cli):
    assert "gone.json: No such file" in cli("show", "gone.json", check=False).stderr
    assert "No daemon runs" in cli("show", "ses-claude-1", check=False).stderr
