"""Builds a local home with many emails, by processing a few and copying them back over 60 days.

Two of every 14 emails come from one busy customer, who writes throughout: a question and a thank-you. The others come
from a new customer each time: an answered question, two hand-overs (one assigned, one that staff answered by email), an
email set aside, a confirmed refund, a declined refund, and two drafts and one action that wait for review. Nobody
reviews those.

A rare customer's mail is not copied. The read model is then filled, as it would be after an upgrade.
"""

import json
import re
import zlib
from base64 import b64decode, b64encode
from datetime import datetime, timedelta

from replydesk.domain import ids
from replydesk.domain.run import RunStatus
from replydesk.domain.saved_answers import SuggestedAnswer, Suggestion
from replydesk.runtime import notifications
from replydesk.runtime.services import utc_now
from replydesk_admin.operate import answers, audit, threads, tickets
from replydesk_ops.local.customer import message_id
from replydesk_ops.local.stack import open_stack
from tests.support import fake_actions
from tests.support.harness import ADDRESS, ANA, BEN, PASSWORD, REFUND, STAFF, TRIAL, UNANSWERABLE, Harness, write_kb

SPAN = timedelta(days=60)
BUSY = BEN
RARE, GONE, GOING = (f"{name}@elsewhere.example" for name in ("rare", "gone", "going"))

_COPIED, _WAITING = 14, 3
_SETTINGS = f"[review]\nremind_after_hours = 9999\nescalate_after_hours = 9999\n{fake_actions.RULES}"
_CHANGING = re.compile(rf"(?<![0-9a-f])(?:[0-9a-f]{{20}}){{1,2}}(?![0-9a-f])|\d{{4}}-\d\d-\d\dT\d\d:\d\d:\d\d|{ANA}")


def knowledge(folder, models):
    models.always("triage", fake_actions.triage)
    models.always("draft", fake_actions.draft)
    return write_kb(folder, models, _SETTINGS, mode={"support": "review"})


def fill(home, kb, emails):
    """Fill a home with about this many emails. Return the ids that requests can refer to, by name."""
    with open_stack(home) as stack:
        stack.publish_folder(kb)
        harness, journal = Harness(stack, None, kb, None), stack.aws.journal
        names = _usual_mail(harness)
        items = journal.rows("SELECT * FROM items WHERE key GLOB '[rthai]*#*' AND key NOT GLOB 'release#*'")
        objects = journal.rows("SELECT * FROM objects WHERE key GLOB 'dossiers/*' OR key GLOB 'inbound/*'")
        received = [key.removeprefix("inbound/") for key, _ in objects if key.startswith("inbound/")]
        assert len(received) == _COPIED
        names |= _rare_mail(harness)
        journal.execute("BEGIN")
        for number in range(1, copies := emails // _COPIED):
            copy = _Copy(number, SPAN * number / copies, received)
            for key, item in items:
                journal.execute("INSERT INTO items VALUES (?, ?)", copy.text(key), copy.item(item))
            for key, data in objects:
                journal.execute("INSERT INTO objects VALUES (?, ?)", copy.text(key), copy.text(data.decode()).encode())
        journal.execute("COMMIT")
        stack.aws.discard_moto_state()
        stack.update_read_model(fill=True)
    return names


class _Copy:
    """Rewrites a stored record with new ids, another customer and an earlier time."""

    def __init__(self, number, age, received):
        self._number, self._age, address = str(number), age, ANA.replace("@", f"{number}@")
        self._fixed = {ANA: address, ids.customer_key(ANA): ids.customer_key(address)}
        self._fixed[ids.customer_key(BUSY)] = ids.customer_key(BUSY)
        for ses_id in received:
            self._fixed[notifications.email_id(ses_id)] = notifications.email_id(self.text(ses_id))

    def text(self, text):
        return _CHANGING.sub(lambda match: self._fixed.get(match[0]) or self._other(match[0]), text)

    def item(self, text):
        item = json.loads(text)
        packed = item.get("record", {}).pop("B", None)
        item = json.loads(self.text(json.dumps(item)))
        if packed:
            record = self.text(zlib.decompress(b64decode(packed)).decode())
            item["record"] = {"B": b64encode(zlib.compress(record.encode(), 1)).decode()}
        return json.dumps(item)

    def _other(self, found):
        if "T" in found:
            return (datetime.fromisoformat(found) - self._age).isoformat(timespec="seconds")
        return ids.hash_parts(found, self._number) * (len(found) // 20)


def _new_matter(harness, text, **mail):
    """Write an email with a subject of its own. Otherwise it would join a thread of its sender's that staff own."""
    return harness.mail(text, subject=f"Question: {text}", **mail)


def _play(harness, mail):
    """Process one email without running the sweep."""
    email_id = harness.queue(mail)
    harness.settle()
    return email_id


def _answer(harness, text, **mail):
    return _play(harness, harness.mail(text, cites=[harness.id_of(harness.sent("reply")[-1])], **mail))


def _answered_by_staff(harness, sender):
    _play(harness, asked := _new_matter(harness, UNANSWERABLE, sender=sender))
    return _play(
        harness, harness.mail("Not this year.", sender=STAFF, to=sender, Cc=ADDRESS, cites=[message_id(asked)])
    )


def _usual_mail(harness):
    busy = _play(harness, harness.mail(REFUND, sender=BUSY))
    _answer(harness, "Thanks!", sender=BUSY)
    handed = _play(harness, harness.mail(UNANSWERABLE))
    tickets.assign(harness.services, harness.thread(handed).thread_id, "sam", "kim@acme.example")
    audit.record_success(harness.services, "sam", "assign")
    _answered_by_staff(harness, ANA)
    _play(harness, harness.mail(REFUND, Auto_Submitted="auto-replied"))
    for text in (REFUND, PASSWORD, f"{PASSWORD} Please.", "Please cancel order D.", "Please refund order C."):
        _play(harness, _new_matter(harness, text))
    _answer(harness, "No. Is it quick?")
    _play(harness, _new_matter(harness, "Please refund order A."))
    _answer(harness, "Yes, please.")
    assert len(list(harness.services.runs.with_status(RunStatus.REVIEW))) == _WAITING
    return {"busy": harness.thread(busy).thread_id}


def _rare_mail(harness):
    services, sender = harness.services, f"李 <{RARE}>"
    texts = (PASSWORD, f"{PASSWORD} Please.", TRIAL, UNANSWERABLE, "Please refund order B.")
    draft, other_draft, trial, released, _ = (_play(harness, harness.mail(text, sender=sender)) for text in texts)
    tickets.assign(services, harness.thread(trial).thread_id, "kim", STAFF)
    threads.release(services, harness.thread(released).thread_id)
    with_file = harness.mail(REFUND, sender=sender, Auto_Submitted="auto-replied").replace(
        b"Content-Type:", b'Content-Disposition: attachment; filename="a.txt"\r\nContent-Type:', 1
    )
    taught = [_answered_by_staff(harness, leaver) for leaver in (GONE, GOING)]
    for email_id in taught:
        suggested_answer = SuggestedAnswer(question=UNANSWERABLE, answer="Not this year.")
        thread_id = harness.thread(email_id).thread_id
        services.suggestions.add(
            Suggestion(
                email_id=email_id, thread_id=thread_id, suggested_answer=suggested_answer, by=STAFF, at=utc_now()
            )
        )
    answer = answers.add_answer(services, "Do you ship to Norway?", "We ship to Norway.", "sam")
    return {
        "draft": draft,
        "other_draft": other_draft,
        "answered": trial,
        "thread": harness.thread(trial).thread_id,
        "aside": _play(harness, with_file),
        "suggestion": taught[0],
        "other_suggestion": taught[1],
        "answer": answer.answer_id,
    }
