"""An agent behind the runtime port whose turns end when a test says so."""

import asyncio

from agent_hub.daemon.control.runtime import Abilities, RunState, TurnEnd


class FakeConversation:
    pid = None

    def __init__(self, sdk_uuid):
        self.sdk_uuid, self.prompts, self.steered = sdk_uuid, [], []
        self.closes, self.stops_on_cancel = 0, True
        self._ends = asyncio.Queue()

    async def send(self, prompt, listener):
        self.prompts.append(prompt)
        self.listener = listener
        return await self._ends.get()

    async def steer(self, prompt):
        self.steered.append(prompt)

    def end_turn(self, state=RunState.FINISHED, error=None):
        self._ends.put_nowait(TurnEnd(state, error))

    def cancel(self):
        if self.stops_on_cancel:
            self.end_turn(RunState.CANCELLED)

    async def close(self):
        self.closes += 1


class FakeRuntime:
    """Like Codex, it chooses the id of a new session. `start` waits while `may_start` is clear."""

    abilities = Abilities(choose_id=True)

    def __init__(self):
        self.launches, self.conversations, self.error = [], [], None
        self.may_start = asyncio.Event()
        self.may_start.set()

    async def start(self, launch):
        self.launches.append(launch)
        await self.may_start.wait()
        if self.error:
            raise self.error
        resumes = launch.history == launch.sdk_uuid
        own_id = launch.sdk_uuid if resumes else f"thread-{len(self.conversations)}"
        self.conversations.append(FakeConversation(own_id))
        return self.conversations[-1]
