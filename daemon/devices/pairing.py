"""The one-time code that pairs a device.

Only the newest code works, and only in this run of the daemon. It is short enough to type, so it
is safe only because a few wrong guesses end it.
"""

import hmac
import secrets

from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.core.errors import Invalid, NotFound
from agent_hub.daemon.devices.model import DeviceAccess, Pairing

CODE_SECONDS = 300
MAX_WRONG_CODES = 10
# Crockford's base 32, which has no letter that looks like a digit.
_ALPHABET, _LENGTH = "0123456789ABCDEFGHJKMNPQRSTVWXYZ", 8
_LOOK_ALIKES = str.maketrans("OIL", "011")
# It does not say which, so that a stranger does not learn when a code is open.
_REFUSED = (
    "This code is wrong, was used already or has expired. "
    "Check it, or make a new one with `agent-hub device pair`."
)


class PairingCodes:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._pairing: Pairing | None = None
        self._code, self._wrong = "", 0

    def open(self, access: DeviceAccess, name: str | None) -> tuple[Pairing, str]:
        """Make a code, in the form that people read and type."""
        self._code, self._wrong = "".join(secrets.choice(_ALPHABET) for _ in range(_LENGTH)), 0
        expires_at = self._clock.now() + CODE_SECONDS
        self._pairing = Pairing(
            id=secrets.token_hex(4), access=access, name=name, expires_at=expires_at
        )
        return self._pairing, f"{self._code[:4]}-{self._code[4:]}"

    def get(self, pairing_id: str) -> Pairing:
        pairing = self._current()
        if pairing is None or pairing.id != pairing_id:
            raise NotFound("This code no longer works: a newer one was made, or the hub restarted.")
        return pairing

    def cancel(self, pairing_id: str) -> Pairing:
        pairing = self.get(pairing_id)
        if pairing.state == "open":
            pairing.state = "cancelled"
        return pairing

    def redeem(self, typed: str) -> Pairing:
        """Use the code up. Letter case, spaces and dashes make no difference."""
        code = "".join(filter(str.isalnum, typed)).upper().translate(_LOOK_ALIKES)
        if len(code) != _LENGTH:
            raise Invalid(f"A code has {_LENGTH} letters and digits, such as 4F7K-2QXD.")
        pairing = self._current()
        if pairing is None or pairing.state != "open":
            raise Invalid(_REFUSED)
        if not hmac.compare_digest(code.encode(), self._code.encode()):
            self._wrong += 1
            if self._wrong >= MAX_WRONG_CODES:
                pairing.state = "blocked"
            raise Invalid(_REFUSED)
        pairing.state = "used"
        return pairing

    def _current(self) -> Pairing | None:
        pairing = self._pairing
        if pairing and pairing.state == "open" and self._clock.now() >= pairing.expires_at:
            pairing.state = "expired"
        return pairing
