"""Builds the fleet. NATS is imported only when there is one to join."""

import os
from functools import partial

from agent_hub.api.hub import HubCore
from agent_hub.daemon.core.lifetime import Lifetime
from agent_hub.daemon.machines.fleet import Fleet, Member
from agent_hub.daemon.machines.fleet_model import Links, Membership
from agent_hub.watchers.links.membership import MembershipFile, require_nats


def build_fleet(base: HubCore, life: Lifetime, links: Links) -> Fleet:
    def make_member(membership: Membership) -> Member:
        require_nats()
        from agent_hub.watchers.links.nats.member import NatsMember
        from agent_hub.watchers.links.socket_link import SocketLink

        own_hub = partial(SocketLink, base.home.socket)
        return NatsMember(membership, base.settings.machine, own_hub, links, base.clock)

    store = MembershipFile(base.home, base.settings.fleet, os.environ)
    fleet = Fleet(store, make_member, base.supervisor, base.health, base.clock)
    life.step(fleet.start)
    life.on_stop(fleet.stop)
    return fleet
