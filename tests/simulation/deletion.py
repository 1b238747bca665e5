"""Simulates erasure and retention while mail is in flight. Checks that all that is due is deleted, and no more."""

import base64
import json
import re
import zlib
from datetime import timedelta

from replydesk.store.runs import TOMBSTONE
from replydesk_admin.operate.customer_data import find_customer_data
from replydesk_admin.operate.customers import erase
from tests.simulation.sent_mail import markers
from tests.simulation.stream import stored_text
from tests.simulation.world import members
from tests.support.harness import ANA

RETENTION = timedelta(days=30)


class DeletionMixin:
    """The steps of `People` that delete data."""

    def erase(self):
        if self.world.workers or self.world.pool:
            self.world.record_situation("an erasure begins with mail on its way")
        self._operate("erase", lambda: erase(self.services, find_customer_data(self.services, ANA)), retry=True)

    def outlast_retention(self):
        """Jump past the retention period and sweep. Work and index lag end first, as neither can last a month."""
        self.world.settle()
        self.world.indexes.catch_up()
        self.activities["retention"].append(self.sweep(days=RETENTION.days + 1))


def violations(world, people):
    gone = {write.pk.removeprefix("run#") for write in world.writes_to("run#") if _is_tombstone(write)}
    erasures, expiries = people.activities["erase"], people.activities["retention"]
    for email in people.emails:
        was_asked = email.sender == ANA and any(email.at < erasure.ended for erasure in erasures)
        if email.email_id in gone and not (was_asked or world.clock.time - email.time > RETENTION):
            yield f"{email.marker} was deleted, and nobody had asked"
    for erasure in erasures:
        yield from _erased(world, people, erasure)
    for expiry in expiries:
        yield from _threads_are_whole(world, gone)
        yield from _expired(world, people, expiry, gone)


def _erased(world, people, erasure):
    from_ana = [email for email in people.emails if email.sender == ANA]
    later = [email for email in from_ana if email.at > erasure.began]
    due = {email.marker for email in from_ana} - {email.marker for email in later}
    due |= {reply.marker for reply in people.replies if reply.customer == ANA and reply.accepted < erasure.began}
    world.record_situation("a customer is erased" + " and writes again" * bool(later))
    staff_wrote = any(
        at > erasure.began for at in (*people.staff_mail.values(), *(it.ended for it in people.activities["reply"]))
    )
    for key, text in _stored(world):
        if left := due & markers(text):
            yield f"{', '.join(sorted(left))} was erased, and is still in {key}"
        elif ANA in text and not (later or staff_wrote):
            yield f"{ANA} was erased, and is still in {key}"


def _threads_are_whole(world, gone):
    writes = world.writes_to("thread#")
    for write in writes:
        if not write.after:
            world.record_situation("a thread expires")
            if _emails(write.before) - gone:
                yield "a thread expired without all of its emails"
    for item in filter(None, {write.pk: write.after for write in writes}.values()):
        world.record_situation("a thread outlasts an expiry")
        if _emails(item) & gone:
            yield "a thread lost some of its emails, and stayed"


def _expired(world, people, expiry, gone):
    """Check that expired mail is gone after the final sweep, which runs without faults four days after the first."""
    if not any(write.at >= expiry.began and not _is_tombstone(write) for write in world.writes_to("run#")):
        for key, text in _stored(world):
            if markers(text) or any(conversation.customer in text for conversation in people.conversations):
                yield f"all had expired, and {key} is left"
    expired = {email.marker for email in people.emails if email.email_id in gone}
    expired -= {email.marker for email in people.emails if email.email_id not in gone}
    for key, text in _stored(world):
        if left := expired & markers(text):
            yield f"{', '.join(sorted(left))} expired, and is still in {key}"


def _emails(thread):
    return {*members(thread, "emails"), *members(thread, "staff_emails")}


def _is_tombstone(write):
    return int(write.after["revision"]["N"]) == TOMBSTONE


def _stored(world):
    """Yield the key and text of every item, object and SQL table. Releases, which hold no mail, are skipped."""
    yield from stored_text(world.stack.services.database)
    journal = world.stack.aws.journal
    for key, item in journal.rows("SELECT key, item FROM items"):
        packed = (base64.b64decode(value["B"]) for value in json.loads(item).values() if "B" in value)
        yield key, " ".join([item, *(zlib.decompress(each).decode() for each in packed)]).replace("\\n", " ")
    for key, data in journal.rows("SELECT key, data FROM objects WHERE key NOT LIKE 'releases/%'"):
        yield key, re.sub(r"=\r?\n", "", data.decode(errors="replace")).replace("\\n", " ")
