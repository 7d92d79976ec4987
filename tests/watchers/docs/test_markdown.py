from hypothesis import given
from hypothesis import strategies as st

from agent_hub.watchers.docs.markdown import MAX_SECTION_CHARACTERS, parse

TEXT = """\
---
title: x
---
Before.

# Guide
See [setup](../setup%20notes.md#top), [the API](<api docs.md>), `src/app.py`, TASK-007
and [a site](https://example.invalid/a.md).

```sh
# not a heading
```

Tides
-----
### High water
> # quoted
## Moon ##
"""


def test_sections_follow_the_headings():
    document, sections = parse("docs/guide.md", TEXT)
    assert [(section.line, section.heading_path) for section in sections] == [
        (1, ""),
        (6, "Guide"),
        (14, "Guide > Tides"),
        (16, "Guide > Tides > High water"),
        (18, "Guide > Moon"),
    ]
    assert document.title == "Guide"
    assert document.links == ("setup notes.md", "docs/api docs.md", "TASK-007", "src/app.py")


PIECES = ["# a", "## b", "\n", "\n\n", "---", "```", "> ", "](", "é", " ", "word " * 150, "x" * 999]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_nothing_is_lost_and_each_section_is_where_it_says(text):
    _, sections = parse("a.md", text)
    assert "".join("".join(section.content for section in sections).split()) == "".join(
        text.split()
    )
    for section in sections:
        assert len(section.content) <= MAX_SECTION_CHARACTERS
        assert section.content.partition("\n")[0] in text.split("\n")[section.line - 1]


def test_quotations_hide_their_headings_however_many_there_are():
    text = "> # a\nb\n" * 100_000 + "\n> c\n---\n# End\n"  # quadratic time would be hours
    _, sections = parse("a.md", text)
    assert {section.heading_path for section in sections} == {"", "End"}
