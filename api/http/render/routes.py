"""The route through which the page has its text rendered."""

from pydantic import Field

from agent_hub.api.http.render.renderer import MAX_BODY_BYTES, Piece
from agent_hub.api.http.routing import ApiCall, Routes
from agent_hub.daemon.core.access import Access
from agent_hub.daemon.core.model import Input, Model

MAX_PIECES = 200
routes = Routes()


class Pieces(Input):
    pieces: list[Piece] = Field(max_length=MAX_PIECES)


class Rendered(Model):
    html: list[str]


@routes.post("/api/render", max_body=MAX_BODY_BYTES, access=Access.READ, forwards=False)
async def render(call: ApiCall, body: Pieces) -> Rendered:
    """Render Markdown, code or diffs as HTML that is safe to put in a page."""
    return Rendered(html=await call.hub.renderer.render(body.pieces))
