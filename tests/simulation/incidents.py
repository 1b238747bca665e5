"""Simulates an incident that is resolved while mail about it is in flight, and checks its all-clear.

Each customer gets it at most once, and nothing says that the problem goes on after it. Everyone who wrote about the
incident gets it in the end, unless a worker died holding its claim, which the incident must then show.
"""

from collections import Counter
from contextlib import suppress

from replydesk.domain import ids
from replydesk.domain.errors import Conflict
from replydesk_admin.operate import incidents
from tests.simulation.world import added
from tests.support import outage


class IncidentsMixin:
    """The steps of `People` during an outage."""

    def open_incident(self):
        self.incident_id = incidents.open_incident(self.services, outage.ABOUT, outage.MESSAGE, "kim").incident_id

    def report(self, conversation=None, **how):
        conversation = conversation or self.rng.choice(self.conversations)
        self._write("question", f"{conversation.question} {outage.SYNC}", conversation=conversation, **how)

    def report_anew(self):
        self.report(new_thread=True)

    def all_report(self):
        """Everyone writes, and at least one of them is listed before anything else happens."""
        for conversation in self.conversations:
            self.report(conversation)
        self.world.run_until(lambda: self.world.writes_to("affected#"))

    def resolve(self, person="kim", text=outage.ALL_CLEAR):
        def resolve():
            with suppress(Conflict):
                incidents.resolve_incident(self.services, self.incident_id, person, text)

        self._operate("resolve", resolve, retry=True)

    def resolve_differently(self):
        self.resolve("lee", f"{outage.ALL_CLEAR} Sorry!")

    def retry(self):
        def retry():
            with suppress(Conflict):
                incidents.retry_all_clear(self.services, self.incident_id)

        self._operate("retry", retry, retry=True)

    def see_the_incident_out(self):
        """The faults have stopped. Sweeps go on, and staff press "Try again" only if SES has refused an all-clear."""
        for _ in range(3):
            self.sweep(hours=9)
            self.world.settle()
        if any(each.problem == "refused" for each in _listed(self).values()):
            self.retry()
            self.world.settle()
            self.sweep()
            self.world.settle()


def _listed(people):
    found = incidents.list_threads(people.services, people.incident_id)
    return {each.customer: each for theirs in found for each in theirs}


def violations(world, people, mails):
    return _violations(world, people, mails) if people.incident_id else ()


def _violations(world, people, mails):
    services, listed = people.services, _listed(people)
    replies = [mail for mail in mails if mail.kind == "reply"]
    all_clears = [mail for mail in replies if outage.ALL_CLEAR in mail.text]
    told_at = {mail.to: mail.at for mail in all_clears}
    for customer, count in Counter(mail.to for mail in all_clears).items():
        world.record_situation("a customer gets the all-clear")
        if count > 1:
            yield f"{customer} got {count} all-clears"
    if len({"Sorry" in mail.text for mail in all_clears}) > 1:
        yield "customers got different all-clears"
    for mail in replies:
        # A stalled worker here can outlast all of a message's retries, which Lambda's timeout rules out.
        is_overdue = services.runs.get(mail.about).reason == "send_unknown"
        if outage.MESSAGE in mail.text and mail.at > told_at.get(mail.to, world.now) and not is_overdue:
            yield f"{mail.to} was told that it is down after the all-clear"
    runs = {run.email_id: run for run in services.runs.get_many(email.email_id for email in people.emails)}
    wrote = {
        email.sender
        for email in people.emails
        if email.email_id in runs and services.contexts.of(runs[email.email_id]).triage.incident_id
    }
    for customer in sorted(wrote - told_at.keys()):
        if customer in listed and listed[customer].problem == "unknown" and _died_with_the_claim(world, customer):
            world.record_situation("an all-clear is claimed and lost")
        else:
            yield f"{customer} never got the all-clear"
    for customer, each in listed.items():
        if each.all_clear in ("waiting", "sending") or (each.all_clear == "sent" and customer not in told_at):
            yield f"{customer} is listed as {each.all_clear}"


def _died_with_the_claim(world, customer):
    """A worker that stalls past all of the message's retries counts too, since Lambda would have stopped it."""
    theirs = {"S": ids.customer_key(customer)}
    claims = [write for write in world.writes_to("thread#") if added(write, "staff_emails")]
    workers = (write.by for write in claims if write.after["customer_key"] == theirs)
    return any(worker.had_fault or worker.has_stalled for worker in workers)
