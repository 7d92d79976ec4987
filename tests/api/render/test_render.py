import asyncio
import html
import re
from html.parser import HTMLParser

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_hub.api.http.render import child as render
from agent_hub.api.http.render.renderer import TIMEOUT_SECONDS, Piece, Renderer
from agent_hub.api.http.render.routes import MAX_PIECES
from tests.rig.clock import FakeClock

TAGS = {"a", "b", "blockquote", "br", "code", "div", "em", "h3", "h4", "h5", "h6", "hr", "i", "li"}
TAGS |= {"ol", "p", "pre", "s", "span", "strong", "table", "tbody", "td", "th", "thead", "tr", "ul"}
ATTRIBUTES = {"class", "href", "rel", "start", "tabindex", "target", "title"}
FRAGMENTS = [
    *("<script>", "<img src=x onerror=a>", '"', "'", "&lt;", "\n", "\r", " ", "\\", "`", "```"),
    *("![", "[", "](", ")", "javascript:a", "http://example.invalid/", "//example.invalid", "/api"),
    *("|a|\n|:-:|\n|b|", "# ", "1. ", "python\n", "@@ -1,2 +1,2 @@", "\n+", "\n-", "diff ", "é"),
]
texts = st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join)


class Inspector(HTMLParser):
    def handle_starttag(self, tag, attrs):
        assert tag in TAGS
        assert dict(attrs).keys() <= ATTRIBUTES
        assert dict(attrs).get("href", "http://").startswith(("http://", "mailto:"))


def plain(markup):
    return html.unescape(re.sub("<[^>]*>", "", markup))


@given(st.sampled_from(["markdown", "code", "diff", "edit"]), texts, texts, st.booleans())
def test_no_text_becomes_an_image_a_script_a_style_or_a_link_into_the_hub(kind, text, other, lex):
    asked = {"kind": kind, "text": text, "before": other, "language": "html" if lex else other}
    Inspector().feed(render.piece(asked))


@given(texts)
def test_highlighting_changes_no_character(text):
    assert plain(render.code(text, "python")) == text.removesuffix("\n")


def test_markdown_has_tables_colours_and_links_that_leave_the_hub():
    page = render.markdown(
        "# T\n\n|a|\n|--:|\n|1|\n\n```py\nif x: pass\n```\n[d](https://a.invalid)"
    )
    assert "<h3>T</h3>" in page
    assert '<td class="align-right">1</td>' in page
    assert '<span class="t-k">if</span>' in page
    assert '<a href="https://a.invalid" target="_blank" rel="noopener noreferrer">d</a>' in page


def test_a_diff_numbers_both_sides_and_keeps_lines_that_look_like_headers():
    text = (
        "diff --git a/q b/q\n--- a/q\n+++ b/q\n@@ -7,2 +9,2 @@\n a\n--- b\n+++ c\n\\ No newline\n"
    )
    rows = re.findall(r'<div class="(\w+)">(.*?)</div>', render.diff(text, "q.sql"))
    assert [(kind, plain(row.replace("</i>", "|"))) for kind, row in rows] == [
        ("hunk", "@@ -7,2 +9,2 @@"),
        ("same", "7|9| a"),
        ("removed", "8||--- b"),
        ("added", "|10|+++ c"),
        ("hunk", "\\ No newline"),
    ]


@pytest.mark.parametrize(
    ("before", "after", "shown"), [("a\nb", "a\nc", " a-b+c"), ("", "n", "+n")]
)
def test_an_edit_is_a_diff_without_line_numbers(before, after, shown):
    assert plain(render.edit(before, after, "notes.txt")) == shown


async def test_a_slow_piece_comes_back_as_text_and_its_child_is_replaced():
    clock = FakeClock()
    renderer = Renderer(clock)
    await renderer.render([])
    slow = asyncio.create_task(renderer.render([Piece(kind="markdown", text="*<a>*" * 100_000)]))
    await clock.advance(TIMEOUT_SECONDS)
    assert await slow == [f'<pre class="code">{"*&lt;a&gt;*" * 100_000}</pre>']
    assert await renderer.render([Piece(kind="markdown", text="*b*")]) == ["<p><em>b</em></p>\n"]
    await renderer.close()


def test_the_route_renders_in_a_child_that_goes_with_the_daemon(hub):
    piece = {"kind": "markdown", "text": "**a**"}
    answer = hub.post("/api/render", {"pieces": [piece]})
    assert answer == {"html": ["<p><strong>a</strong></p>\n"]}
    assert hub.request("POST", "/api/render", {"pieces": [piece] * (MAX_PIECES + 1)}).status == 400

    children = psutil.Process(hub.process.pid).children()
    [child] = [it for it in children if "agent_hub.api.http.render.child" in it.cmdline()]
    hub.stop()
    assert not child.is_running()
