"""A test harness around the local stack, with a small knowledge folder, a movable clock and fault injection.

    def test_something(harness):                                      # or harness_with('mode = "review"')
        first = harness.ask("How long does a refund take?")           # a receipt, as `receive --json` prints it
        harness.ask("Where is my invoice?", answering=first)          # cites only our reply's Message-ID
        email_id = harness.queue(harness.mail("..."))                 # or go step by step:
        harness.step("intake", "retrieve")
        harness.once("send", "SendEmail", after=crash)                # at one AWS call of one function
        harness.settle()

The chat and embedding models are faked by a loopback server, so nothing here loads ONNX.
"""

import shutil
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email import message_from_bytes, policy
from pathlib import Path
from unittest import mock

from replydesk.readmodel import rebuild
from replydesk_ops.local import receiving
from replydesk_ops.local.customer import message_id, write_email
from replydesk_ops.local.ses import passing_verdicts
from replydesk_ops.local.wire import error_response

ADDRESS = "help@acme.example"
ANA = "ana@customer.example"
BEN = "ben@elsewhere.example"
STAFF = "sam@acme.example"

REFUND = "How long does a refund take?"
INVOICE = "Where can I download an invoice?"
CARDS = "Which payment cards do you accept?"
PASSWORD = "How do I reset my password?"
TRIAL = "How long is the free trial?"
UNANSWERABLE = "Would you sponsor our beekeeping festival?"
LONG_PADDING = "\n\n" + "That is all.\n" * 1000
"""Append this to make an email's context too large for its run's item, so that it is stored in the bucket."""

DOCUMENTS = {
    "billing/refunds.md": "# Refunds\n\nA refund can take as long as 5 business days.\n",
    "billing/invoices.md": "# Invoices\n\nYou can download an invoice from the Billing page.\n",
    "billing/cards.md": "# Payment cards\n\nWe accept these payment cards: Visa and Mastercard.\n",
    "support/password.md": "# Passwords\n\nTo reset your password, choose Forgot password on the sign-in page.\n",
    "sales/trial.md": "# Free trial\n\nThe free trial is 14 days long.\n",
}
DEPARTMENTS = {
    "billing": "refund, invoice, payment cards",
    "support": "reset a password, sign in",
    "sales": "free trial, prices",
}


def write_kb(folder, models, settings="", mode="auto"):
    """Write the test knowledge folder.

    `settings` is TOML to put before the generated tables. `mode` is one mode for all departments, or a dict of modes.
    """
    modes = dict.fromkeys(DEPARTMENTS, mode) if isinstance(mode, str) else mode
    for path, text in DOCUMENTS.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    if "[actions." in settings:
        shutil.copy(Path(__file__).with_name("shop.py"), folder / "actions.py")
    tables = "".join(
        f'\n[departments.{name}]\ninbox = "{name}@acme.example"\ndescription = "{description}"\n'
        f'mode = "{modes.get(name, "auto")}"\n'
        for name, description in DEPARTMENTS.items()
    )
    head = f'company = "Acme"\naddress = "{ADDRESS}"\nstaff = ["@acme.example"]\n{settings}\n'
    (folder / "replydesk.toml").write_text(head + tables + (models.toml() if models else ""))
    return folder


def parsed(sent):
    """Parse a sent mail, given as a `Sent` or as an entry in a receipt's `sent` list."""
    path = Path(sent["path"]) if isinstance(sent, dict) else sent.path
    return message_from_bytes(path.read_bytes(), policy=policy.default)


def body(sent):
    return parsed(sent).get_body(("plain",)).get_content()


def attachments(sent):
    return {part.get_filename(): part for part in parsed(sent).iter_attachments()}


def notes(sent):
    """Return the internal notes that are attached to a hand-over."""
    return attachments(sent)["notes.txt"].get_payload(decode=True).decode()


def ending(receipt):
    """Return a receipt's outcome and reason."""
    return receipt["outcome"], receipt["reason"]


class Crash(BaseException):
    """Simulates the death of a function's sandbox. As a BaseException, it skips every `except Exception` and retry."""


def crash(call):
    raise Crash


def failing(code, status=400):
    return lambda call: error_response(code, "Injected.", status)


class Clock:
    """A fake clock. It starts early in a UTC day, so that no test crosses midnight or the digest's hour by chance."""

    def __init__(self):
        self.time = datetime(2027, 3, 1, 1, tzinfo=UTC)

    def __call__(self):
        self.time += timedelta(milliseconds=1)
        return self.time

    def advance(self, **span):
        self.time += timedelta(**span)


@dataclass
class _Hook:
    caller: str
    operation: str
    containing: str
    before: object
    after: object
    times: int

    def matches(self, call):
        here = (call.caller, call.operation) == (self.caller, self.operation)
        return self.times > 0 and here and self.containing.encode() in call.body + call.path.encode()


class Harness:
    """Sends mail into a local stack, runs its functions, and intercepts their AWS calls."""

    def __init__(self, stack, clock, kb, models):
        self.stack, self.clock, self.kb, self.models = stack, clock, kb, models
        self.services = stack.services
        self.calls = []
        """Every AWS call made, in order."""
        self._hooks = []
        self._handle, stack.aws.handle = stack.aws.handle, self._intercept
        # The read model catches up whenever it is read, so a test that never reads it pays nothing.
        stack.temporary = True
        stack.stream.on_skipped = self._fail_on_skipped

    def mail(self, text, *, sender=ANA, to=ADDRESS, subject="Question", answering=None, cites=(), **headers):
        """Write a raw email. If `answering` is a receipt, reply to its first sent mail. Headers go as `Reply_To=`."""
        if answering:
            cites = [self.id_of(answering["sent"][0])]
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return write_email(sender, to, f"Re: {subject}" if cites else subject, text, cites=cites, headers=named)

    def id_of(self, sent):
        return message_id((Path(sent["path"]) if isinstance(sent, dict) else sent.path).read_bytes())

    def ask(self, text, *, verdicts=None, **mail):
        """Send an email, process it to the end, and return its receipt."""
        return self.receive(self.mail(text, **mail), verdicts=verdicts)[0]

    def receive(self, *mails, verdicts=None, burst=False):
        named = [(f"mail {number}", raw) for number, raw in enumerate(mails)]
        with self._without_read_model_upkeep():
            return list(receiving.receive(self.stack, named, passing_verdicts(**verdicts or {}), burst=burst))

    @contextmanager
    def _without_read_model_upkeep(self):
        """`receive` ends with a sweep, which would project all mail. A test of that upkeep calls `stack.sweep`."""
        with mock.patch.object(rebuild, "fill_or_repair"), mock.patch.object(self.stack.stream, "empty_log"):
            yield

    def queue(self, raw):
        """Deliver an email without running any function, and return its id."""
        return self.stack.deliver(raw)

    def step(self, *functions):
        """Run each function in turn on one batch from its queue, which must not be empty."""
        for function in functions:
            batch = self.take(function)
            self.deliver(function, batch)

    def take(self, function):
        """Receive a batch from a function's queue, to pass to `deliver` later."""
        batch = self.stack.lambdas.take(function)
        assert batch, f"nothing waits for {function}"
        return batch

    def deliver(self, function, batch):
        try:
            self.stack.lambdas.deliver(function, batch)
        except Crash:
            return

    def settle(self):
        """Run functions until every queue is empty, carrying on after injected crashes."""
        while True:
            try:
                return self.stack.lambdas.drain()
            except Crash:
                continue

    def once(self, caller, operation, containing="", *, before=None, after=None, times=1):
        """Run a hook `before` or `after` the next matching AWS call. A hook's result replaces the call's response."""
        self._hooks.append(_Hook(caller, operation, containing, before, after, times))

    def all_hooks_fired(self):
        """Whether every hook set with `once` has fired."""
        return not any(hook.times > 0 for hook in self._hooks)

    def sent(self, kind=None):
        return [mail for mail in self.stack.aws.ses.sent() if kind in (None, mail.kind)]

    def sent_to_staff(self, kind=None):
        return [mail for mail in self.sent(kind) if mail.tags["audience"] == "staff"]

    def ending(self, email_id):
        """Return the outcome and reason that are stored for an email."""
        run = self.services.runs.get(email_id)
        return run.outcome, run.reason

    def thread(self, email_id):
        return self.services.threads.of(self.services.runs.get(email_id))

    def dead_letters(self, function):
        queue = self.stack.template.queues[self.stack.lambdas.functions[function].queue]
        return self.stack.aws.sqs.depth(queue.dead_letters)

    def _fail_on_skipped(self, keys):
        log = (self.stack.home / "functions.log").read_text().splitlines()
        raise AssertionError(f"The projector skipped {keys}: {[line for line in log if 'frames' in line][-1]}")

    def _intercept(self, call):
        self.calls.append(call)
        hook = next((hook for hook in self._hooks if hook.matches(call)), None)
        if hook is None:
            return self._handle(call)
        hook.times -= 1
        if hook.before and (answer := hook.before(call)):
            return answer
        answer = self._handle(call)
        return (hook.after and hook.after(call)) or answer
