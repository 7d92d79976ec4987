"""Exporting a chat, listing its versions in the archive, and putting it back."""

from typing import Literal
from urllib.parse import quote

from aiohttp import web
from pydantic import Field

from agent_hub.api.http.caller import require_user
from agent_hub.api.http.routing import ApiCall, Routes
from agent_hub.daemon.archive.model import ArchiveStatus, ChatVersions, Restored
from agent_hub.daemon.core.access import Access
from agent_hub.daemon.core.model import Input
from agent_hub.daemon.presence.names import NameUse
from agent_hub.watchers.archive.exports import ChatExports
from agent_hub.watchers.archive.restore import ChatRestorer

routes = Routes()


class VersionsQuery(Input):
    subagent: str = Field(default="", pattern=r"^[A-Za-z0-9_.-]*$", max_length=160)


class ExportQuery(VersionsQuery):
    format: Literal["markdown", "native"] = "markdown"
    version: int | None = Field(default=None, ge=1, description="One that the archive holds.")


class Restore(Input):
    version: int | None = Field(default=None, ge=1)
    overwrite: bool = Field(default=False, description="Replace the agent's file of the chat.")


def restorer(call: ApiCall) -> ChatRestorer:
    return ChatRestorer(call.hub.history, call.hub.archive)


@routes.get("/api/cognition/chat/{id}/export", media_type="text/plain", access=Access.READ)
async def export(call: ApiCall, id: str, query: ExportQuery) -> web.Response:
    """Give a whole chat as a file: as Markdown, or in its agent's own format."""
    exports = ChatExports(call.hub.history, call.hub.archive)
    write = exports.markdown if query.format == "markdown" else exports.native
    made = await write(await call.session(id), query.subagent, query.version)
    # aiohttp sends the file in pieces, and then closes it.
    return web.Response(
        body=made.file,
        content_type="text/plain",
        charset="utf-8",
        headers={
            "Content-Disposition": "attachment; filename*=UTF-8''"
            + quote(made.name, safe="", errors="replace")
        },
    )


@routes.get("/api/cognition/chat/{id}/versions", access=Access.READ)
async def versions(call: ApiCall, id: str, query: VersionsQuery) -> ChatVersions:
    """List the versions of a chat's file that the archive holds, the oldest first."""
    exports = ChatExports(call.hub.history, call.hub.archive)
    return ChatVersions(versions=await exports.versions(await call.session(id), query.subagent))


@routes.post("/api/cognition/chat/{id}/restore", access=Access.CONTROL)
async def restore(call: ApiCall, id: str, body: Restore) -> Restored:
    """Put an archived chat's files back into its agent's folder, so that it can be resumed."""
    await require_user(call, "restore a chat")
    session_id = await call.session(id, NameUse.RESUME)
    return await restorer(call).restore(session_id, body.version, overwrite=body.overwrite)


@routes.delete("/api/archive/notice")
async def dismiss_notice(call: ApiCall) -> ArchiveStatus:
    """Note that the user has seen the notice about the archive that follows an upgrade."""
    await require_user(call, "dismiss this notice")
    await call.hub.archive.notice.seen()
    return call.hub.archive.status()
