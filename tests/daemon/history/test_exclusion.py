import pytest

from agent_hub.daemon.history.exclusion import Exclusion


@pytest.mark.parametrize(
    "glob",
    [
        *("/home/me/secret", "/home/me/secret/", "/home/me/secret/**", "/home/me/secret/*"),
        *(
            "~/secret",
            "secret",
            "sec*",
            "*/secret",
            "**/secret/**",
            "/home/**/secret",
            " me/secret ",
        ),
    ],
)
def test_a_glob_covers_its_folder_and_all_below(glob, monkeypatch):
    monkeypatch.setenv("HOME", "/home/me")
    exclusion = Exclusion([glob])
    assert exclusion.covers(None, "/home/me/secret")
    assert exclusion.covers("/home/me/secret/deep/down")
    assert not exclusion.covers("/home/me", "/home/me/public", "/home/me/no-secret")


def test_no_globs_and_blank_ones_cover_nothing():
    assert not Exclusion([]).covers("/a")
    assert not Exclusion([" "]).covers("/a")
