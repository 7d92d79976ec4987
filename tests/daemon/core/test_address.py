import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_hub.daemon.core.address import https_origin


@pytest.mark.parametrize(
    ("typed", "origin"),
    [
        (" HTTPS://Hub.Example.com/ ", "https://hub.example.com"),
        ("https://hub.example.com:443", "https://hub.example.com"),
        ("https://laptop.tail1.ts.net.:8443", "https://laptop.tail1.ts.net:8443"),
        ("https://büro.example", "https://xn--bro-hoa.example"),
        ("https://[FD00::1]:8443/", "https://[fd00::1]:8443"),
    ],
)
def test_an_address_is_spelled_as_a_browser_would(typed, origin):
    assert https_origin(typed) == origin


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("hub.example.com", "start with https://"),
        ("http://hub.example.com", "start with https://"),
        ("https://", "must be an address"),
        ("https://*.example.com", "must be an address"),
        ("https://hub.example.com:99999", "must be an address"),
        ("https://example.com/hub", "under a path"),
        ("https://me:secret@example.com", "only a host and a port"),
    ],
)
def test_a_wrong_address_is_refused_with_its_cause(typed, cause):
    with pytest.raises(ValueError, match=cause):
        https_origin(typed)


@given(st.text("ab.:/[]@#?0 -é", max_size=12))
def test_what_is_accepted_is_already_in_its_final_spelling(rest):
    try:
        origin = https_origin(f"https://{rest}")
    except ValueError as error:
        assert str(error).startswith("it must")
    else:
        assert https_origin(origin) == origin
