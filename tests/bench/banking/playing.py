"""Plays one customer's thread through the real pipeline."""

import json
import shutil
import tempfile
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

from replydesk_admin.ingest.settings_file import load_settings
from replydesk_ops.evaluate.sandbox import Sandbox
from replydesk_ops.local.customer import write_email
from replydesk_ops.local.stack import open_stack
from tests.bench.banking.bank import ADDRESS, address_of
from tests.bench.banking.roles import grade_replies, next_email

TODAY = datetime(2025, 11, 14, 15, tzinfo=UTC)
"""The day on which the tasks are set. Several offers have ended by then."""


def clock():
    ticks = count()
    return lambda: TODAY + timedelta(milliseconds=next(ticks))


def play(task, documents, results):
    """Play one task on its own copy of the bank, and save what happened. A model's failure saves nothing."""
    settings = load_settings(results / "kb")
    conversation, emails, cited, reply_ids = [], [], [], []
    with (
        tempfile.TemporaryDirectory() as scratch,
        open_stack(shutil.copytree(results / "home", Path(scratch, "home")), clock()) as stack,
    ):
        sandbox, is_open = Sandbox(stack, settings, "", keep_going=True), True
        while (customer := next_email(settings.model, task, conversation, may_write=is_open)).text and is_open:
            subject = "Re: " * bool(emails) + "A question about your products"
            raw = write_email(address_of(task), ADDRESS, subject, customer.text, cites=reply_ids)
            result = sandbox.process_email(raw)
            if result.fault:
                print(f"{task['id']} could not be played: {result.fault}")
                return
            sent = [mail.text for mail in result.mail if mail.text]
            conversation += [("you", customer.text), *(("the bank", text) for text in sent)]
            reply_ids += result.reply_ids
            cited += result.context.draft.citations if result.context.draft and sent else ()
            usage = [each.model_dump() for each in result.run.event.usage]
            emails.append({"outcome": result.run.outcome, "reason": result.run.reason, "usage": usage})
            emails[-1]["note"] = result.context.note
            is_open = result.replied and len(emails) < settings.max_replies
    labelled = [each for each in documents if each["id"] in task["documents"]]
    handed_over = any(email["outcome"] == "escalated" for email in emails)
    grade = grade_replies(
        settings.model, conversation, labelled, cited, task["records"], today=TODAY.date(), handed_over=handed_over
    )
    played = {"chosen": customer.chosen, "emails": emails, "conversation": conversation} | grade.model_dump()
    (results / f"{task['id']}.json").write_text(json.dumps(played, indent=1))
