"""What agents have cost, and how near they are to their limits."""

from pydantic import Field

from agent_hub.api.http.routing import ApiCall, Routes
from agent_hub.daemon.core.access import Access
from agent_hub.daemon.core.model import Input
from agent_hub.daemon.usage.model import Grouping, LimitList, UsageReport

routes = Routes()


class UsageQuery(Input):
    by: Grouping = "day"
    since: str | None = Field(
        default=None, max_length=40, description="A date, `today`, or a span such as `7d`."
    )
    project: str | None = None
    agent: str | None = None


@routes.get("/api/cognition/usage", access=Access.READ)
async def usage(call: ApiCall, query: UsageQuery) -> UsageReport:
    """Sum the tokens of all chats, counting each reply once, and estimate their cost."""
    await call.hub.history.settle()
    project = call.project(query.project) if query.project else None
    return await call.hub.usage.report(
        query.by, since=query.since, project=project, agent=query.agent or None
    )


@routes.get("/api/limits", access=Access.READ)
async def limits(call: ApiCall) -> LimitList:
    """List how much of each account's five-hour and weekly limit is used."""
    return LimitList(limits=call.hub.limits.current())
