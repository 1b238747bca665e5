"""Whatever arguments a model gives a call, they are read or refused, and can be put into words for an approver."""

import json

from hypothesis import given
from hypothesis import strategies as st

from replydesk.actions.records import LookedUpRecords
from replydesk.actions.wording import CallWording
from replydesk.domain.actions import ActionCall
from replydesk.domain.context import LookUp
from replydesk.llm.messages import parse_arguments
from replydesk.mail.syntax import valid_text
from tests.support.strategies import json_values, typed

texts = typed("W-1", "Lamp", "{order}", "\nApproved: yes", "12.5", most=2).map(valid_text)
keys = st.sampled_from(["order", "order_id", "id", "items", "new_items", "name", "price", "options", "city", "zip"])
values = json_values(texts, keys)
arguments = st.dictionaries(keys, values, max_size=3)


@given(arguments, st.integers(1, 20))
def test_arguments_are_read_whole_or_not_at_all(written, cut):
    text = json.dumps(written)
    assert json.dumps(parse_arguments(text)) == json.dumps(parse_arguments(json.dumps(text))) == text
    assert parse_arguments(text[: max(1, len(text) - cut)]) is None


@given(arguments, values, st.sampled_from([{}, {"refund": "Refund {order} and {items}"}]))
def test_no_argument_or_record_adds_a_line_to_the_words_of_a_call(written, record, labels):
    look_up = LookUp(name="get_order", arguments={}, text=json.dumps({"order_id": "W-1", "items": record}))
    words = CallWording(labels, LookedUpRecords([look_up])).describe(ActionCall(name="refund", arguments=written))
    assert words.startswith("Refund")
    assert not any(line.startswith("Approved") for line in words.splitlines())
