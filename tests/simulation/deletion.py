"""Simulates erasure and retention while mail is in flight. Checks that all that is due is deleted, and no more."""

import base64
import json
import re
import zlib
from datetime import timedelta

from replydesk.domain import ids
from replydesk.store.runs import TOMBSTONE
from replydesk_admin.operate.customer_data import find_customer_data
from replydesk_admin.operate.customers import erase
from tests.simulation.sent_mail import markers, orders_in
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

    def is_deleted(self, email):
        run = self.services.runs.get(email.email_id)
        return bool(run and run.erased)

    def has_deletion_begun(self):
        """An erasure begins with the runs' tombstones, and retention with the thread."""
        threads, runs = self.world.writes_to("thread#"), self.world.writes_to("run#")
        return any(not write.after for write in threads) or any(map(_is_tombstone, runs))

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
    if erasures or expiries:
        yield from _no_ticket_is_left(world)
    for erasure in erasures:
        yield from _erased(world, people, erasure)
    for expiry in expiries:
        yield from _threads_are_whole(world, gone)
        yield from _expired(world, people, expiry, gone)


def _erased(world, people, erasure):
    from_ana = [email for email in people.emails if email.sender == ANA]
    later = [email for email in from_ana if email.at > erasure.began]
    due = _words_of(from_ana) - _words_of(later)
    due |= {check.arguments["order"] for check in people.checks}
    due |= {reply.marker for reply in people.replies if reply.customer == ANA and reply.accepted < erasure.began}
    world.record_situation("a customer is erased" + " and writes again" * bool(later))
    staff_wrote = any(
        at > erasure.began for at in (*people.staff_mail.values(), *(it.ended for it in people.activities["reply"]))
    )
    for key, text in _stored(world):
        if left := due & _words(text):
            yield f"{', '.join(sorted(left))} was erased, and is still in {key}"
        elif _names_ana(key, text) and not (later or staff_wrote):
            yield f"{ANA} was erased, and is still in {key}"


def _names_ana(key, text):
    """Counters and the ids of mail hold only hashes, and the manual says that they may stay."""
    return ANA in text or (ids.customer_key(ANA) in text and not key.startswith(("count#", "id#")))


def _no_ticket_is_left(world):
    """Check that no ticket outlives its thread, as one would that a rule or a snooze wrote during the deletion."""
    for pk, item in {write.pk: write.after for write in world.writes_to("handling#")}.items():
        if item and not world.stack.services.threads.get(pk.removeprefix("handling#")):
            yield "a thread was deleted, and its ticket is left"


def _words(text):
    """Return the words in the text that only one customer wrote."""
    return markers(text) | orders_in(text)


def _words_of(emails):
    return {word for email in emails for word in (email.marker, *orders_in(email.text))}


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
            if _words(text) or any(conversation.customer in text for conversation in people.conversations):
                yield f"all had expired, and {key} is left"
    expired = _words_of(email for email in people.emails if email.email_id in gone)
    expired -= _words_of(email for email in people.emails if email.email_id not in gone)
    for key, text in _stored(world):
        if left := expired & _words(text):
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
