"""Says why tasks that a board once had are no longer on it."""

import asyncio
import contextlib

from agent_hub.daemon.board.ports import TaskFolder
from agent_hub.daemon.core.errors import Unavailable
from agent_hub.daemon.core.work_queue import Limits, WorkQueue

# A list of tasks waits no longer than this for git.
STASH_LIMITS = Limits(seconds=2, threads_per_key=1)


class MissingTasks:
    def __init__(
        self, project: str, folder: TaskFolder, stash_queue: WorkQueue, file_queue: WorkQueue
    ) -> None:
        self._project, self._folder = project, folder
        self._stash_queue, self._file_queue = stash_queue, file_queue
        self._lock = asyncio.Lock()
        # The missing ids that no stash held when git was last asked. It is not asked again.
        self._not_stashed: set[str] = set()

    async def notice(self, missing: set[str]) -> str | None:
        """Explain the absence of these tasks, unless they were simply deleted or moved."""
        async with self._lock:
            self._not_stashed &= missing
            if missing - self._not_stashed:
                stash = None
                with contextlib.suppress(Unavailable):
                    what = f"Looking for tasks in the git stashes of {self._project}"
                    stash = await self._stash_queue.run(
                        self._project, what, self._folder.stash_with, missing
                    )
                if stash:
                    name, held = stash
                    return (
                        f"`git stash` took {_count(held)} off this board. To undo that, run "
                        f"`git stash pop '{name}'` in the project's main checkout."
                    )
                self._not_stashed = missing
        if missing and await self._folder_is_gone():
            return (
                f"The folder {self._folder.relative} is gone, and with it {_count(missing)}. "
                "It may be on another branch, or it was moved or deleted. The board fills again "
                "when the folder is back."
            )
        return None

    async def _folder_is_gone(self) -> bool:
        what = f"Looking for {self._project}/{self._folder.relative}"
        try:
            return not await self._file_queue.run(self._project, what, self._folder.exists)
        except Unavailable:  # the list's `problem` says so
            return False


def _count(task_ids: set[str]) -> str:
    return "1 task" if len(task_ids) == 1 else f"{len(task_ids)} tasks"
