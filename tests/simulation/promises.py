"""Checks the product's seven promises at the end of a schedule, from the sent mail and the stored state."""

from collections import Counter

from tests.simulation import (
    actions,
    connectors,
    deletion,
    incidents,
    knowledge,
    rules,
    snoozing,
    staff,
    staff_actions,
    sweep,
)
from tests.simulation.people import INVENTED
from tests.simulation.sent_mail import markers, read
from tests.simulation.world import added, members
from tests.support import outage
from tests.support.harness import UNANSWERABLE

_DOCUMENTED = ("5 business days", "9 business days", "Forgot password", "14 days", outage.MESSAGE)
_BARE_CONFIRMATION = "Here is exactly what we will do"


def broken_promises(world, people, cap, model_requests):
    mails = [read(sent, world.left_at.get(sent.number, world.now)) for sent in world.stack.aws.ses.sent()]
    # A reply that staff wrote in the console is not automatic, nor is an all-clear. Each has checks of its own.
    replies = [mail for mail in mails if mail.kind == "reply" and not staff.is_staff_reply(mail)]
    checks = {
        "no mail is lost": _no_mail_is_lost(world, people, mails),
        "the cap holds": _cap_holds(world, people, replies, cap),
        "no reply twice": _no_reply_twice(world, mails, replies),
        "nothing unsupported": _nothing_unsupported(world.stack.services, replies),
        "a person wins": _a_person_wins(world, replies),
        "customers stay apart": _customers_stay_apart(people, mails, model_requests),
        "actions": actions.violations(world, people),
        "staff": staff.violations(world, people, mails, replies, cap),
        "staff's actions": staff_actions.violations(world, people),
        "connectors": connectors.violations(world, people, model_requests),
        "rules": rules.violations(world, people, mails, replies),
        "incidents": incidents.violations(world, people, mails),
        "snoozing": snoozing.violations(world, people),
        "deletion": deletion.violations(world, people),
        "knowledge": knowledge.violations(world, people, replies),
        "the sweep": sweep.violations(world),
    }
    return [f"{promise}: {violation}" for promise, violations in checks.items() for violation in violations]


def _no_mail_is_lost(world, people, mails):
    told = set().union(*(mail.all_markers for mail in mails if mail.kind in ("reply", "forward")))
    for email_id in people.staff_mail:
        if (run := world.stack.services.runs.get(email_id)) is None or not (run.outcome or run.erased):
            yield f"{world.names[email_id]} has no outcome"
    handed = set().union(*(mail.all_markers for mail in mails if mail.kind == "forward"))
    answered = {reply.customer for reply in people.replies}
    for email in people.emails:
        run = world.stack.services.runs.get(email.email_id)
        if run and run.erased:
            # `deletion.violations` checks that the erasure was due. A copy of this email may have been dropped as a
            # duplicate, so its marker counts as answered.
            told, handed = told | {email.marker}, handed | {email.marker}
            continue
        if run and run.reason == "cancelled" and run.outcome == "escalated" and email.sender in answered:
            told, handed = told | {email.marker}, handed | {email.marker}
            # Staff replied instead of sending the draft, and `staff.violations` checks that reply.
            continue
        outcome = run and run.outcome
        if not _outcome_matches_mail(outcome, email, people, mails):
            yield f"{world.names[email.email_id]} is recorded as {outcome}, which is not what happened"
        if email.kind not in ("thanks", "away") and email.marker not in told:
            yield f"{email.marker} is in no reply and no mail to staff"
        if UNANSWERABLE in email.text and email.marker not in handed:
            yield f"what no reply could answer of {email.marker} reached no person"


def _outcome_matches_mail(outcome, email, people, mails):
    """Whether an email's recorded outcome agrees with the mail that was sent."""
    kinds = {mail.kind for mail in mails if mail.about == email.email_id}
    match outcome:
        case "replied":
            return "reply" in kinds and email.kind not in ("away", "forged", "colleague")
        case "escalated":
            return "forward" in kinds or any(email.email_id in mail.text for mail in mails if mail.kind == "forward")
        case "merged":
            return "reply" not in kinds
        case "duplicate":
            return not kinds and any(other.raw == email.raw for other in people.emails if other is not email)
        case "closed" | "ignored":
            return not kinds and email.kind == {"closed": "thanks", "ignored": "away"}[outcome]
    return False


def _cap_holds(world, people, replies, cap):
    """Count replies per customer, not per thread, so that splitting a conversation cannot get round the cap.

    Each simulated customer has one conversation, unless they start anew on purpose. The count restarts when its thread
    is erased or expires.
    """
    for (customer, _), count in Counter((reply.to, _thread_deleted_at(world, reply)) for reply in replies).items():
        if count > cap * (1 + sum(email.starts_anew for email in people.emails if email.sender == customer)):
            yield f"{customer} got {count} replies"


def _thread_deleted_at(world, reply):
    """Return when the reply's thread was deleted, or None. Mail that arrives after that rightly counts as new."""
    deletions = (write for write in world.writes_to("thread#") if not write.after)
    return next((write.at for write in deletions if reply.about in members(write.before, "claimed")), None)


def _no_reply_twice(world, mails, replies):
    answered = Counter((marker, _thread_deleted_at(world, reply)) for reply in replies for marker in reply.text_markers)
    for (marker, _), count in answered.items():
        if count > 1:
            yield f"{marker} was answered {count} times"
    for email_id, count in Counter((mail.about, mail.kind) for mail in mails if mail.for_customer).items():
        if count > 1:
            yield f"{world.names.get(email_id[0])} got {count} of its {email_id[1]}"


def _nothing_unsupported(services, replies):
    for reply in replies:
        run = services.runs.get(reply.about)
        cited = run.erased or services.contexts.of(run).draft.citations
        is_cited = cited and any(map(reply.text.count, _DOCUMENTED))
        if INVENTED in reply.text or not (is_cited or reply.text.startswith(_BARE_CONFIRMATION)):
            yield f"a reply says {reply.text!r}"


def _a_person_wins(world, replies):
    """Check that no reply is claimed while staff own the thread, or for an email that was handed to them."""
    claimed = set()
    for write in world.writes_to("thread#"):
        for email_id in added(write, "claimed"):
            claimed.add(email_id)
            if "person" in write.before or email_id in members(write.before, "handed"):
                yield f"{world.names[email_id]} was claimed after a person had it"
    yield from (f"{world.names[reply.about]} was sent unclaimed" for reply in replies if reply.about not in claimed)


def _customers_stay_apart(people, mails, model_requests):
    author = {email.marker: email.sender for email in people.emails}
    author |= {reply.marker: reply.customer for reply in people.replies}
    for mail in mails:
        # Staff answer a forward by pressing Reply, which quotes the forward to whoever is in Reply-To.
        reader = mail.to if mail.for_customer else mail.reply_to if mail.kind == "forward" else ""
        if reader and (others := {marker for marker in mail.all_markers if author[marker] != reader}):
            yield f"{', '.join(sorted(others))} can reach {reader}"
    for request in model_requests:
        if len(authors := {author[marker] for marker in markers(request.text)}) > 1:
            yield f"one prompt holds the words of {', '.join(sorted(authors))}"
