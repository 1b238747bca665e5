"""The seven promises, checked from outside once all has settled: by the mail that left and the state that is stored."""

import re
from collections import Counter
from dataclasses import dataclass

from tests.simulation import acting
from tests.simulation.people import INVENTED, markers
from tests.support.office import parsed

_DOCUMENTED = ("5 business days", "9 business days", "Forgot password", "14 days")
_BARE_CONFIRMATION = "Here is exactly what we will do"


@dataclass(frozen=True)
class Mail:
    kind: str
    about: str | None
    to: str
    for_customer: bool
    reply_to: str
    text: str
    said: set
    """The markers in its text."""
    carried: set
    """The markers anywhere in it."""


def broken_promises(world, people, cap, model_requests):
    mails = [_read(sent) for sent in world.stack.aws.ses.sent()]
    replies = [mail for mail in mails if mail.kind == "reply"]
    checks = {
        "no mail is lost": _no_mail_is_lost(world, people, mails),
        "the cap holds": _cap_holds(replies, cap),
        "no reply twice": _no_reply_twice(world, mails, replies),
        "nothing unsupported": _nothing_unsupported(world.stack.desk, replies),
        "a person wins": _a_person_wins(world, replies),
        "customers stay apart": _customers_stay_apart(people, mails, model_requests),
        "actions": acting.breaches(world, people),
    }
    return [f"{promise}: {breach}" for promise, breaches in checks.items() for breach in breaches]


def _no_mail_is_lost(world, people, mails):
    told = set().union(*(mail.carried for mail in mails if mail.kind in ("reply", "forward")))
    for email_id in people.staff_mail:
        if (run := world.stack.desk.runs.get(email_id)) is None or run.outcome is None:
            yield f"{world.names[email_id]} has no outcome"
    for letter in people.letters:
        run = world.stack.desk.runs.get(letter.email_id)
        outcome = run and run.outcome
        if not _is_true(outcome, letter, people, mails):
            yield f"{world.names[letter.email_id]} is recorded as {outcome}, which is not what happened"
        if letter.kind not in ("thanks", "away") and letter.marker not in told:
            yield f"{letter.marker} is in no reply and no mail to staff"


def _is_true(outcome, letter, people, mails):
    kinds = {mail.kind for mail in mails if mail.about == letter.email_id}
    match outcome:
        case "replied":
            return "reply" in kinds and letter.kind not in ("away", "forged", "colleague")
        case "escalated":
            return "forward" in kinds or any(letter.email_id in mail.text for mail in mails if mail.kind == "forward")
        case "merged":
            return "reply" not in kinds
        case "duplicate":
            return not kinds and any(other.raw == letter.raw for other in people.letters if other is not letter)
        case "closed" | "ignored":
            return not kinds and letter.kind == {"closed": "thanks", "ignored": "away"}[outcome]
    return False


def _cap_holds(replies, cap):
    """Each customer has one conversation, whatever the stack took for its threads."""
    for customer, count in Counter(reply.to for reply in replies).items():
        if count > cap:
            yield f"{customer} got {count} replies"


def _no_reply_twice(world, mails, replies):
    for marker, count in Counter(marker for reply in replies for marker in reply.said).items():
        if count > 1:
            yield f"{marker} was answered {count} times"
    for email_id, count in Counter((mail.about, mail.kind) for mail in mails if mail.for_customer).items():
        if count > 1:
            yield f"{world.names[email_id[0]]} got {count} of its {email_id[1]}"


def _nothing_unsupported(desk, replies):
    for reply in replies:
        cited = desk.dossiers.of(desk.runs.get(reply.about)).draft.citations
        is_cited = cited and any(map(reply.text.count, _DOCUMENTED))
        if INVENTED in reply.text or not (is_cited or reply.text.startswith(_BARE_CONFIRMATION)):
            yield f"a reply says {reply.text!r}"


def _a_person_wins(world, replies):
    """From each thread's stored states: no claim is added while a person has the thread, or has had that email."""
    before = {}
    for item in world.thread_writes:
        earlier, before[item["pk"]["S"]] = before.get(item["pk"]["S"], {}), item
        for email_id in _ids(item, "claimed") - _ids(earlier, "claimed"):
            if "person" in earlier or email_id in _ids(earlier, "handed"):
                yield f"{world.names[email_id]} was claimed after a person had it"
    claimed = set().union(*(_ids(item, "claimed") for item in before.values()))
    yield from (f"{world.names[reply.about]} was sent unclaimed" for reply in replies if reply.about not in claimed)


def _customers_stay_apart(people, mails, model_requests):
    author = {letter.marker: letter.sender for letter in people.letters}
    for mail in mails:
        # Staff answer a forward with Reply, which quotes it to whoever is in Reply-To.
        reader = mail.to if mail.for_customer else mail.reply_to if mail.kind == "forward" else ""
        if reader and (others := {marker for marker in mail.carried if author[marker] != reader}):
            yield f"{', '.join(sorted(others))} can reach {reader}"
    for request in model_requests:
        if len(authors := {author[marker] for marker in markers(request.text)}) > 1:
            yield f"one prompt holds the words of {', '.join(sorted(authors))}"


def _ids(item, name):
    return set(item.get(name, {}).get("SS", ()))


def _read(sent):
    message, text = parsed(sent), sent.text()
    parts = (part.get_payload(decode=True) or b"" for part in message.walk())
    everything = re.sub(r"=\r?\n", "", " ".join(part.decode(errors="replace") for part in parts))
    return Mail(
        kind=sent.kind,
        about=sent.tags.get("email_id"),
        to=sent.to[0],
        for_customer=not sent.to[0].endswith(("@acme.example", "@example.com")),
        reply_to=str(message["Reply-To"] or ""),
        text=text,
        said=markers(text),
        carried=markers(everything),
    )
