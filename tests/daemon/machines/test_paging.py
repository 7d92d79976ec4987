import asyncio
from functools import partial

from hypothesis import given
from hypothesis import strategies as st

from agent_hub.daemon.machines.paging import MachinePage, Position, merge_pages


async def fetch(items, cursor, size):
    """Like a hub's, its cursor names the last item, so that newer ones move nothing."""
    start = [name for _, name in items].index(cursor) + 1 if cursor else 0
    page = items[start : start + size]
    return page, page[-1][1] if items[start + size :] else None


async def read_all(lists, limit, between_pages=lambda: None):
    positions, pages = dict.fromkeys(lists, Position(size=limit)), []
    while positions:
        sources = {
            name: await MachinePage.open(at, limit, partial(fetch, lists[name]))
            for name, at in positions.items()
        }
        page, positions = merge_pages(sources, limit)
        pages.append(page)
        between_pages()
    return pages


@given(
    st.lists(st.lists(st.integers(0, 8), max_size=15), min_size=1, max_size=4), st.integers(1, 6)
)
def test_the_pages_hold_each_item_once_and_in_order(ranks, limit):
    lists = {
        f"m{m}": [(rank, f"{m}.{n}") for n, rank in enumerate(sorted(each, reverse=True))]
        for m, each in enumerate(ranks)
    }
    rank_of = {name: rank for items in lists.values() for rank, name in items}
    pages = asyncio.run(read_all(lists, limit))
    names = [name for page in pages for name in page]
    assert sorted(names) == sorted(rank_of)
    assert [rank_of[name] for name in names] == sorted(rank_of.values(), reverse=True)
    assert all(len(page) == limit for page in pages[:-1])


async def test_an_item_that_moves_to_the_top_is_not_given_again_and_hides_no_other():
    lists = {"a": [(9, "a9"), (5, "a5"), (3, "a3")], "b": [(8, "b8"), (7, "b7"), (1, "b1")]}

    def touch():
        lists["a"][0] = (20, "a9")

    assert await read_all(lists, 3, touch) == [["a9", "b8", "b7"], ["a5", "a3", "b1"]]
