"""What customers, staff and the model do while the stack works.

Each customer email holds a word of its own, which the model repeats. That is how the promises are checked
from the mail alone.
"""

import random
import re
import string
from dataclasses import dataclass, field

from replydesk.conversation import review
from replydesk.domain.run import Shelf
from replydesk_admin.operate import threads
from replydesk_ops.local.customer import message_id, write_email
from replydesk_ops.local.ses import passing
from tests.simulation.acting import Shoppers, with_actions
from tests.support import simple_model
from tests.support.model_servers import Fault, reply
from tests.support.office import ADDRESS, ANA, BEN, PASSWORD, REFUND, STAFF, TRIAL, UNANSWERABLE, parsed

INVENTED = "99 days"
QUESTIONS = {"auto": REFUND, "review": PASSWORD, "suggest": TRIAL}
"""By the mode of the department that each belongs to."""


def markers(text):
    return set(re.findall(r"\bzq[a-z]{2}\b", text))


@dataclass(eq=False)
class Conversation:
    customer: str
    question: str
    ids: list = field(default_factory=list)


@dataclass(frozen=True)
class Letter:
    email_id: str
    raw: bytes
    marker: str
    sender: str
    conversation: Conversation
    kind: str
    """`question`, `yes`, `thanks`, `away`, `forged`, `colleague` or `copy`."""


class People(Shoppers):
    def __init__(self, world, modes, releases, endings):
        self.world, self.rng, self.desk, self.releases = world, world.rng, world.stack.desk, releases
        self.conversations = [Conversation(who, QUESTIONS[mode]) for who, mode in zip((ANA, BEN), modes, strict=False)]
        self.letters, self.staff_mail, self.endings = [], [], endings
        self.approved, self.said_yes_to = set(), set()
        """The emails whose review a person approved, and the replies that were the latest when a yes was written."""

    def ask(self):
        self._write("question")

    def ask_the_unanswerable(self):
        self._write("question", UNANSWERABLE)

    def thank(self):
        self._write("thanks", "Thank you!")

    def be_away(self):
        self._write("away", "I am away.", headers={"Auto-Submitted": "auto-replied"})

    def forge(self):
        self._write("forged", verdicts=passing(dmarc="FAIL", dkim="FAIL"))

    def butt_in(self):
        if self._replies(self.conversations[0]):
            self._write("colleague", sender="cleo@third.example", conversation=self.conversations[0])

    def send_again(self):
        if first := [letter for letter in self.letters if letter.kind == "question"]:
            letter = self.rng.choice(first)
            email_id = self._deliver(letter.raw, f"{letter.marker}-copy", None)
            self.letters.append(Letter(email_id, letter.raw, letter.marker, letter.sender, letter.conversation, "copy"))

    def review_by_mail(self):
        if requests := [sent for sent in self.world.stack.aws.ses.sent() if sent.kind == "review"]:
            word = self.rng.choice(["approve", "approve", "approve", "reject", "hmm"])
            request = self.rng.choice(requests)
            self.approved |= {request.tags["email_id"]} if word == "approve" else set()
            raw = write_email(STAFF, str(parsed(request)["Reply-To"]), "Re: review", word)
            self.staff_mail.append(self._deliver(raw, f"staff-{word}", None))

    def answer_by_hand(self):
        conversation = self.rng.choice(self.conversations)
        if conversation.ids:
            raw = write_email(STAFF, conversation.customer, "Re: Hi", "I have this.", cites=conversation.ids[:1])
            self.staff_mail.append(self._deliver(raw, "staff-answer", None))

    def approve(self):
        if waiting := list(self.desk.runs.on_shelf(Shelf.REVIEW)):
            run = self.rng.choice(waiting)
            self.approved.add(run.email_id)
            self._operate("approve", lambda: review.decide(run, review.Decision(action="approve", by="kim"), self.desk))

    def take(self):
        self._on_a_thread("take", lambda thread_id: threads.take(self.desk, thread_id, "kim"))

    def release(self):
        self._on_a_thread("release", lambda thread_id: threads.release(self.desk, thread_id))

    def cancel(self):
        self._on_a_thread("cancel", lambda thread_id: threads.cancel(self.desk, thread_id, "kim"))

    def pause(self):
        self._operate("pause", lambda: self.desk.switches.set_paused(True))

    def resume(self):
        self._operate("resume", lambda: self.desk.switches.set_paused(False))

    def publish(self):
        release = self.rng.choice(self.releases)
        self._operate("publish", lambda: self.desk.releases.activate(release, self.world.clock()))

    def sweep(self, **span):
        self.world.clock.advance(**span or {"minutes": self.rng.choice([1, 31])})
        self._operate("sweep", lambda: self.world.stack.lambdas.invoke("reconcile", {}))

    def _write(self, kind, text=None, *, sender=None, conversation=None, headers=None, verdicts=None):
        conversation = conversation or self.rng.choice(self.conversations)
        sender = sender or conversation.customer
        marker = f"zq{sender[0]}{string.ascii_lowercase[len(self.letters)]}"
        latest = self._replies(conversation)[-1:]
        ours = [message_id(mail.path.read_bytes()) for mail in latest]
        self.said_yes_to |= {mail.path for mail in latest if kind == "yes"}
        # Some clients cite the whole chain, and some only the mail that they answer.
        cites = ours if ours and self.rng.random() < 0.5 else conversation.ids + ours
        text = text if kind == "thanks" else f"{text or conversation.question} {marker}"
        raw = write_email(sender, ADDRESS, "Re: Hi" if cites else "Hi", text, cites=cites, headers=headers)
        if kind in ("question", "yes", "thanks"):
            conversation.ids.append(message_id(raw))
        self.letters.append(Letter(self._deliver(raw, marker, verdicts, kind), raw, marker, sender, conversation, kind))

    def _replies(self, conversation):
        sent = self.world.stack.aws.ses.sent()
        return [mail for mail in sent if mail.kind == "reply" and mail.to[0] == conversation.customer]

    def _deliver(self, raw, name, verdicts, kind=""):
        email_id = self.world.stack.deliver(raw, verdicts)
        self.world.names[email_id] = name
        self.world.note(f"MAIL {name} {kind}")
        return email_id

    def _on_a_thread(self, name, action):
        if known := list(dict.fromkeys(item["pk"]["S"].removeprefix("thread#") for item in self.world.thread_writes)):
            thread_id = self.rng.choice(known)
            self._operate(name, lambda: action(thread_id))

    def _operate(self, name, action):
        self.world.note(f"STAFF {name}")
        self.world.spawn(name, action)


def cast_model(server, world):
    """The model repeats the marker of each email that it answers. In bad weather it is throttled, or invents."""
    rng = random.Random(world.rng.random())
    invents = {}

    def troubled(answer):
        return lambda request: Fault(429) if rng.random() < world.weather.model_trouble else answer(request)

    def draft(request):
        said = simple_model.answer(request)
        [(tool, arguments)] = said.calls
        if tool != "submit_reply":
            return said
        asked = " ".join(sorted(markers(request.inputs[1].partition("<unanswered>")[2])))
        lying = invents.setdefault(asked, rng.random() < world.weather.model_trouble)
        return reply(f"{f'It takes {INVENTED}.' if lying else arguments['reply']}\n\n{asked}", *arguments["citations"])

    server.reset()
    for kind, answer in zip(("triage", "draft"), with_actions(simple_model.answer, draft), strict=True):
        server.always(kind, troubled(answer))
