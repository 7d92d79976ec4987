import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_hub.daemon.core.errors import Invalid
from agent_hub.daemon.core.settings import Settings
from agent_hub.watchers.formats.config import load_settings

CLEAN = "port: 8000\nwatch: polling\nexclude: [/a/*]\nnotifications:\n  desktop: true\n"
LAUGHS = "a: &a [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{new}: &{new} [{', '.join([f'*{old}'] * 9)}]\n"
    for old, new in zip("abcdefgh", "bcdefghi", strict=True)
)


def load(folder, content):
    path = folder / "config.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_settings(path)


@pytest.mark.parametrize("content", ["", "# nothing\n", "port:\nnotifications:\n", "---\n"])
def test_all_of_it_is_optional(tmp_path, content):
    assert load(tmp_path, content) == load_settings(tmp_path / "absent.yaml") == Settings()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        "Port: '8000'\nWATCH: Polling\nexclude: /a/*\nNotifications:\n  Desktop: Yes",
    ],
)
def test_a_file_as_people_save_it(tmp_path, content):
    assert load(tmp_path, content) == load(tmp_path, CLEAN) != Settings()


def test_values_as_people_paste_them(tmp_path):
    url = "ntfy://a/b?tags=x,y&click=https://hub.test"
    settings = load(
        tmp_path,
        "machine: Laptop\npublic_url: HTTPS://Hub.test:443/\narchive:\n  max_size: 2\xa0GB\n"
        f"notifications:\n  apprise: {url}\n",
    )
    assert (settings.machine, settings.public_url) == ("laptop", "https://hub.test")
    assert (settings.archive.max_size, settings.notifications.apprise) == (2 * 10**9, [url])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("# a\nport: many\n", "line 2: port: it must be a whole number"),
        ("port: true\n", "line 1: port: .*must be a number"),
        ("\n\nprot: 1\n", "line 3: prot is not a setting; did you mean port"),
        ("notifications:\n  events: [never]\n", "line 2: notifications.events"),
        ("context_windows:\n  a: 1\n  b: -5\n", "line 3: context_windows.b"),
        ("port: 1\nPORT: 2\n", "line 2: port is set twice"),
        ("port: 1\nport: 2\n", 'line 2: found duplicate key "port"'),
        ("port: 1\n\twatch: native\n", "line 2: .*line 2 is indented with a tab"),
        ("port:\xa01\nwatch: native\n", "line 1 has a no-break space"),
        ("archive:\n\xa0\xa0enabled: false\n", "line 2 has a no-break space"),
        ("```yaml\nport: 1\n```\n", "line 1 is a Markdown code fence"),
        ("public_url: hub.test\n", "line 1: public_url: it must start with https://"),
        ("notifications:\n  apprise: ntfy://a/b, tgram://c/d\n", "line 2: .*several URLs"),
        ("notifications:\n  apprise:\n    ntfy://a/b\n    tgram://c/d\n", "line 2: .*several URLs"),
        ("tasks_dir: ../tasks\n", "line 1: tasks_dir: .*inside the project"),
        ("agent_dirs:\n  Claude: /a\n  claud: /b\n", "line 3: agent_dirs.claud is no agent"),
        ("- port\n", "line 1: it must hold"),
        (b"# ok\n# caf\xe9\n", "line 2: it is not UTF-8"),
        ("a: " + "[" * 500, "nested more than 20"),
        ("a: &a [*a]", "contains itself"),
        (LAUGHS, "counting aliases"),
        ("#" * 70_000, "the limit is 65,536"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_a_mistake_names_its_line_and_key(tmp_path, content, message):
    with pytest.raises(Invalid, match=f"config.yaml: .*{message}"):
        load(tmp_path, content)


PARTS = [*Settings.model_fields, *"- [ ] { } , &a *a <<: ? !!set !!int 1 x ' ~ 2026-13-45".split()]


@given(st.lists(st.sampled_from([*PARTS, " ", ": ", "\n", "\n  "]), max_size=14).map("".join))
def test_any_text_gives_settings_or_a_line(tmp_path_factory, text):
    try:
        assert isinstance(load(tmp_path_factory.getbasetemp(), text), Settings)
    except Invalid as error:
        assert "config.yaml: line " in str(error)
