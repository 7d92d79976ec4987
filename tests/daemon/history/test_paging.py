from hypothesis import given
from hypothesis import strategies as st

from agent_hub.daemon.history.chat import Message, Window
from agent_hub.daemon.history.paging import page_of


def conversation(length):
    return [Message(uuid=str(number), role="user", blocks=[]) for number in range(length)]


@given(length=st.integers(0, 12), limit=st.integers(1, 5))
def test_pages_from_either_end_give_every_message_once(length, limit):
    messages = conversation(length)
    page = page_of(messages, Window(limit))
    backwards = page.messages
    while page.before:
        page = page_of(messages, Window(limit, before=page.before))
        backwards = page.messages + backwards
    page = page_of(messages, Window(limit, oldest=True))
    forwards = page.messages
    while page.has_newer:
        page = page_of(messages, Window(limit, after=page.after))
        forwards = forwards + page.messages
    assert forwards == backwards == messages
    later = conversation(length + 1)
    assert page_of(later, Window(limit, after=page.after)).messages == later[-1:]


def test_a_void_cursor_gives_the_newest_page_and_says_so():
    page = page_of(conversation(3), Window(1, after="gone"))
    assert (page.reset, page.messages[0].uuid) == (True, "2")
