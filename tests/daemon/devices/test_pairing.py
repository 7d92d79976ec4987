import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_hub.daemon.core.errors import Invalid, NotFound
from agent_hub.daemon.devices.pairing import CODE_SECONDS, MAX_WRONG_CODES, PairingCodes
from tests.rig.clock import FakeClock


def refused(codes, code):
    with pytest.raises(Invalid) as error:
        codes.redeem(code)
    return str(error.value)


def test_a_code_works_once_however_it_is_typed(monkeypatch):
    letters = iter("01AB23CD")
    monkeypatch.setattr("secrets.choice", lambda _: next(letters))
    codes = PairingCodes(FakeClock())
    pairing, code = codes.open("read", None)
    assert code == "01AB-23CD"
    assert codes.redeem(" olab – 23 cd\n") is pairing
    assert pairing.state == "used" and refused(codes, code)
    assert codes.cancel(pairing.id).state == "used"


async def test_a_code_ends_with_its_time_a_newer_code_or_a_cancel_and_all_read_alike():
    clock = FakeClock()
    codes = PairingCodes(clock)
    said = {refused(codes, "AAAA-AAAA")}
    (replaced, old), (pairing, code) = codes.open("read", None), codes.open("reply", None)
    said.add(refused(codes, old))
    with pytest.raises(NotFound):
        codes.get(replaced.id)
    await clock.advance(CODE_SECONDS - 1)
    assert codes.get(pairing.id).state == "open"
    await clock.advance(1)
    said.add(refused(codes, code))
    assert codes.get(pairing.id).state == "expired"
    pairing, code = codes.open("read", None)
    assert codes.cancel(pairing.id).state == "cancelled"
    assert said == {refused(codes, code)}


@pytest.mark.parametrize(
    ("wrong", "state"), [(MAX_WRONG_CODES - 1, "open"), (MAX_WRONG_CODES, "blocked")]
)
def test_too_many_wrong_codes_end_the_right_one(wrong, state):
    codes = PairingCodes(FakeClock())
    pairing, code = codes.open("reply", None)
    for _ in range(wrong):
        refused(codes, "UUUU-UUUU")
    assert pairing.state == state
    assert refused(codes, code) if state == "blocked" else codes.redeem(code)


@given(st.text(max_size=12))
def test_any_other_text_is_refused_with_a_reason(text):
    codes = PairingCodes(FakeClock())
    codes.open("read", None)
    assert refused(codes, text)
