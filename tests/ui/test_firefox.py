"""The page's main tests once more, in Firefox. `TEST_BROWSER=firefox` runs any other there too."""

import pytest

from tests.ui import test_board, test_chats, test_home, test_inbox, test_shell, test_typing
from tests.ui.firefox import firefox


@pytest.fixture(scope="module")
def browser():
    with firefox() as browser:
        yield browser


test_answering = test_home.test_a_terminals_permission_and_question_are_answered_in_the_row
test_moved_request = test_inbox.test_a_press_that_began_before_a_request_moved_does_not_answer_it
test_lost_box = test_typing.test_the_rest_of_a_sentence_goes_nowhere_once_its_box_has_gone
test_chat = test_chats.test_a_new_chat_streams_can_be_stopped_and_goes_on
test_task = test_board.test_a_task_is_made_by_form_and_moved_by_pointer_and_by_keys
test_shared_stream = test_shell.test_many_tabs_share_one_stream


def test_prose_decides_nothing(hub, board, visitor, asker):
    prose = test_typing.test_no_prose_decides_anything_while_requests_come_and_go
    prose(hub, board, visitor, asker, "home")
