"""The port for work that is done in a child process, where it can be killed."""

from typing import Protocol, TypeVar

from agent_hub.daemon.core.errors import Unavailable

Request = TypeVar("Request", contravariant=True)
Answer = TypeVar("Answer", covariant=True)


class ChildFailed(Unavailable):
    """A child process did not start, ended early, or sent something that can't be used."""


class ChildTimedOut(ChildFailed):
    """A child process passed its deadline, and was killed."""


class Worker(Protocol[Request, Answer]):
    """A process that answers one request at a time. It starts when needed and ends when idle."""

    @property
    def running(self) -> bool: ...

    async def start(self) -> None:
        """Start the process ahead of its first request."""

    async def ask(self, what: str, request: Request) -> Answer:
        """Wait for the answer. `what` starts a sentence for the user, such as "Reading plan.md".

        Raises the HubError that the child raised, ChildFailed, or Unavailable if too many
        requests wait. After a failure or a cancellation the next request gets a new process.
        """

    async def close(self) -> None:
        """End the process. A later request starts another."""
