"""The invented agent keeps `<session>.pid` while it runs: `{"pid", "busy", "at", "cwd"}`."""

import asyncio

from agent_hub.watchers.sdk import Doing, Process, Status, Subject, decode


class DiaryPresence:
    def __init__(self, context):
        self._context = context

    async def run(self, ready):
        watch = self._context.watcher.watch(self._context.homes[0], self._changed)
        try:
            ready()
            await asyncio.Event().wait()
        finally:
            watch.close()

    def _changed(self, path):
        sessions = self._context.sessions
        if path.suffix != ".pid":
            return
        if not path.exists():
            sessions.withdraw(str(path))
        elif said := decode(path.read_bytes()):
            process = Process(said["pid"], ran_at=said["at"])
            doing = Doing.WORKING if said["busy"] else Doing.IDLE
            status = Status(process, said["at"], doing, cwd=said["cwd"])
            sessions.report(str(path), Subject(self._context.agent, path.stem), status)
