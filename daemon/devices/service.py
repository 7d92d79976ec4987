"""The paired devices. They are all in memory, so that checking a token waits for no disk."""

import contextlib
import hashlib
import secrets
from collections.abc import Callable, Iterator

from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.core.errors import Conflict, NotFound
from agent_hub.daemon.core.listeners import Listeners
from agent_hub.daemon.core.supervisor import Supervisor
from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.devices.model import Device
from agent_hub.daemon.devices.pairing import PairingCodes
from agent_hub.daemon.store.database import Database

# When a device was last seen is stored once in each period of this length.
_SEEN_SECONDS = 600


class Devices:
    def __init__(self, db: Database, supervisor: Supervisor, clock: Clock) -> None:
        self._db, self._supervisor, self._clock = db, supervisor, clock
        self._by_hash: dict[str, Device] = {}
        self._on_revoked: Listeners[[Device]] = Listeners()
        self.codes = PairingCodes(clock)

    async def load(self) -> None:
        for row in await self._db.rows("SELECT * FROM devices ORDER BY paired_at"):
            self._by_hash[row["token_hash"]] = Device.model_validate(dict(row))

    def all(self) -> list[Device]:
        return list(self._by_hash.values())

    def authenticate(self, token: str) -> Device | None:
        """Give the device that has this token, and note that it was seen."""
        if device := self._by_hash.get(_hash(token)):
            before, device.seen_at = device.seen_at, self._clock.now()
            if before // _SEEN_SECONDS != device.seen_at // _SEEN_SECONDS:
                sql = "UPDATE devices SET seen_at = ? WHERE id = ?"
                self._supervisor.spawn("devices", self._db.write(sql, (device.seen_at, device.id)))
        return device

    async def pair(self, code: str, name: str | None) -> tuple[Device, str]:
        """Trade a one-time code for a device and its token."""
        pairing, now, token = self.codes.redeem(code), self._clock.now(), secrets.token_urlsafe(32)
        device = Device(
            id=secrets.token_hex(4),
            name=pairing.name or name or "Device",
            access=pairing.access,
            paired_at=now,
            seen_at=now,
        )
        try:
            await self._db.write(
                "INSERT INTO devices VALUES (?, ?, ?, ?, ?, ?)",
                (device.id, device.name, device.access, _hash(token), now, now),
            )
        except BaseException:
            pairing.state = "cancelled"
            raise
        self._by_hash[_hash(token)] = pairing.device = device
        return device, token

    def find(self, name: str) -> Device:
        """Give the device with this id, or else the only one of this name."""
        found = [each for each in self.all() if each.id == name] or [
            each for each in self.all() if each.name.casefold() == name.strip().casefold()
        ]
        if not found:
            raise NotFound(f"No device has the id or name {one_line(name, 80)!r}.")
        if len(found) > 1:
            ids = ", ".join(each.id for each in found)
            raise Conflict(f"{len(found)} devices are named {found[0].name!r}. Give an id: {ids}.")
        return found[0]

    async def revoke(self, device: Device) -> None:
        """End a device's token, and the requests that it has open."""
        await self._db.write("DELETE FROM devices WHERE id = ?", (device.id,))
        self._by_hash = {key: each for key, each in self._by_hash.items() if each is not device}
        self._on_revoked.notify(device)

    @contextlib.contextmanager
    def until_revoked(self, device: Device, end: Callable[[], None]) -> Iterator[None]:
        """Call `end` if the device is revoked while the block runs."""
        remove = self._on_revoked(lambda revoked: end() if revoked is device else None)
        try:
            yield
        finally:
            remove()


def _hash(token: str) -> str:
    """A token is 256 random bits, so a plain hash is enough."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
