"""What customers, staff and the fake model do while the stack runs.

Each customer email contains a unique word, its marker, which the fake model repeats in the reply. The checks can
therefore tell from the sent mail alone which emails were answered.
"""

import random
import string
from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial

from botocore.exceptions import BotoCoreError, ClientError

from replydesk.domain.errors import NotFound, TransientError
from replydesk.store.bucket import Missing
from replydesk.store.known_ids import message_id_fingerprint
from replydesk_ops.local.customer import message_id, write_email
from replydesk_ops.local.ses import passing_verdicts
from tests.simulation.actions import PLAIN_YES, ActionsMixin, with_actions
from tests.simulation.connectors import ConnectorsMixin
from tests.simulation.deletion import DeletionMixin
from tests.simulation.incidents import IncidentsMixin
from tests.simulation.knowledge import KnowledgeMixin
from tests.simulation.rules import RulesMixin, with_rules, without_rule_sentences
from tests.simulation.sent_mail import markers
from tests.simulation.snoozing import SnoozingMixin
from tests.simulation.staff import StaffMixin
from tests.simulation.staff_actions import StaffActionsMixin
from tests.simulation.sweep import SweepMixin
from tests.support import outage, simple_model
from tests.support.harness import ADDRESS, PASSWORD, REFUND, TRIAL, UNANSWERABLE, Crash
from tests.support.model_servers import HttpError, call

INVENTED = "99 days"
QUESTIONS = {"auto": REFUND, "review": PASSWORD, "suggest": TRIAL}
"""For each mode, a question that is routed to a department in that mode."""


@dataclass(eq=False)
class Conversation:
    customer: str
    question: str
    ids: list = field(default_factory=list)


@dataclass(frozen=True)
class CustomerEmail:
    email_id: str
    raw: bytes
    text: str
    marker: str
    sender: str
    conversation: Conversation
    kind: str
    """`question`, `yes`, `thanks`, `away`, `forged`, `colleague` or `copy`."""
    at: int
    time: datetime
    answers_us: bool = False
    """Whether the customer had had a reply from us when they wrote it."""
    starts_anew: bool = False
    """Whether it cites nothing on purpose, and so may start another thread."""


class People(
    ActionsMixin,
    ConnectorsMixin,
    DeletionMixin,
    IncidentsMixin,
    KnowledgeMixin,
    RulesMixin,
    SnoozingMixin,
    StaffMixin,
    StaffActionsMixin,
    SweepMixin,
):
    """Everyone outside the stack. A scenario's script names the public methods of this class and its mixins."""

    def __init__(self, world, scenario, knowledge, fake_services):
        self.world, self.rng, self.services, self.knowledge = world, world.rng, world.stack.services, knowledge
        writers = zip(scenario.customers, scenario.modes, strict=False)
        self.conversations = [Conversation(who, QUESTIONS[mode]) for who, mode in writers]
        self.emails, self.order_suffixes, self.incident_id = [], scenario.order_suffixes, None
        self.fake_services, self.requests = fake_services, []
        """What the connectors call, and the actions that customers have asked of them."""
        self.snoozes, self.inbox_views = [], {}
        """Each attempt to snooze; and the view of the inbox that each thread was in after the last timed one ended."""
        self.staff_mail, self.answers, self.replies = {}, [], []
        """When each staff email arrived; the staff emails that answer a customer; and the console's replies."""
        self.activities, self.decisions = defaultdict(list), {}
        """The workers that ran staff commands, by command name; and when each review in the console began."""
        self.checks = []
        """The calls that staff have had checked, in order to run them."""
        self.approved, self.said_yes_to = set(), set()
        """The emails whose drafts staff approved; and, for each yes, the latest reply at the time it was written."""

    def ask(self):
        self._write("question")

    def ask_the_unanswerable(self):
        self._write("question", UNANSWERABLE)

    def ask_two_things(self):
        conversation = self.rng.choice(self.conversations)
        self._write("question", f"{conversation.question} {UNANSWERABLE}", conversation=conversation)

    def thank(self):
        self._write("thanks", "Thank you!")

    def send_out_of_office(self):
        self._write("away", "I am away.", headers={"Auto-Submitted": "auto-replied"})

    def forge(self):
        self._write("forged", verdicts=passing_verdicts(dmarc="FAIL", dkim="FAIL"))

    def write_as_third_party(self):
        """Reply to the thread from a third party's address.

        This waits for our reply's id to be stored, because until then such an email looks like any other first email.
        """
        latest = self._replies(self.conversations[0])[-1:]
        if latest and self.world.writes_to(message_id_fingerprint(latest[0].ses_id)):
            self._write("colleague", sender="cleo@third.example", conversation=self.conversations[0])

    def send_again(self):
        if first := [email for email in self.emails if email.kind == "question"]:
            email = self.rng.choice(first)
            email_id = self._deliver(email.raw, f"{email.marker}-copy", None)
            self.emails.append(replace(email, email_id=email_id, kind="copy", **self._moment()))

    def _write(self, kind, text=None, *, sender=None, conversation=None, headers=None, verdicts=None, new_thread=False):
        conversation = conversation or self.rng.choice(self.conversations)
        sender = sender or conversation.customer
        marker = f"zq{sender[0]}{string.ascii_lowercase[len(self.emails)]}"
        latest = self._replies(conversation)[-1:]
        ours = [message_id(mail.path.read_bytes()) for mail in latest]
        self.said_yes_to |= {mail.path for mail in latest if kind == "yes"}
        # Some clients cite the whole chain, and some only the mail that they answer.
        cites = ours if ours and self.rng.random() < 0.5 else conversation.ids + ours
        text = text if kind == "thanks" else f"{text or conversation.question} {marker}"
        cites, subject = ([], f"About {marker}") if new_thread else (cites, "Re: Hi" if cites else "Hi")
        if text == f"{PLAIN_YES} {marker}":
            text, subject = PLAIN_YES, f"{subject} {marker}"
        raw = write_email(sender, ADDRESS, subject, text, cites=cites, headers=headers)
        if kind in ("question", "yes", "thanks"):
            conversation.ids.append(message_id(raw))
        email_id = self._deliver(raw, marker, verdicts, kind)
        email = CustomerEmail(
            email_id,
            raw,
            text,
            marker,
            sender,
            conversation,
            kind,
            **self._moment(),
            answers_us=bool(ours),
            starts_anew=new_thread,
        )
        self.emails.append(email)

    def _moment(self):
        return {"at": self.world.now, "time": self.world.clock.time}

    def _replies(self, conversation):
        sent = self.world.stack.aws.ses.sent()
        return [mail for mail in sent if mail.kind == "reply" and mail.to[0] == conversation.customer]

    def _deliver(self, raw, name, verdicts, kind=""):
        email_id = self.world.stack.deliver(raw, verdicts)
        self.world.names[email_id] = name
        self.world.note(f"MAIL {name} {kind}")
        return email_id

    def _operate(self, name, action, *, retry=False):
        """Run a staff command as a worker. With `retry`, it can suffer faults, and is run again until it finishes."""

        def operate():
            while True:
                try:
                    return action()
                except (Crash, BotoCoreError, ClientError):
                    self.world.record_situation(f"{name} is cut short and run again")
                except (NotFound, TransientError, Missing):
                    assert self.has_deletion_begun(), "nothing was deleted"
                    return None

        self.world.note(f"STAFF {name}")
        self.activities[name].append(worker := self.world.spawn(name, operate, can_fail=retry))
        return worker


def script_model(server, world):
    """Script the fake model to repeat the marker of each email that it answers.

    At the scenario's `model_error` rate, the model is also throttled, or invents a figure.
    """
    rng = random.Random(world.rng.random())
    invents = {}

    def sometimes_throttled(answer):
        return lambda request: HttpError(429) if rng.random() < world.fault_rates.model_error else answer(request)

    def draft(request):
        said = outage.draft(without_rule_sentences(request), otherwise=simple_model.answer)
        [(tool, arguments)] = said.calls
        if tool != "submit_reply":
            return said
        unanswered = request.inputs[1].partition("<unanswered>")[2]
        asked = " ".join(sorted(markers(unanswered)))
        in_part = {"kind": "partial", "left_open": UNANSWERABLE} if UNANSWERABLE in unanswered else {}
        lying = invents.setdefault(asked, rng.random() < world.fault_rates.model_error)
        text = f"It takes {INVENTED}." if lying else arguments["reply"]
        return call(tool, reply=f"{text}\n\n{asked}", citations=arguments["citations"], **in_part)

    server.reset()
    triage, draft_or_propose = with_actions(simple_model.answer, draft)
    server.always("triage", sometimes_throttled(with_rules(partial(outage.triage, otherwise=triage))))
    server.always("draft", sometimes_throttled(draft_or_propose))
