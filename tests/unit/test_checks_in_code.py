"""The checks in code pass a true reply and stop a similar false one, for every kind of source."""

from datetime import date

import pytest

from replydesk.agent.drafting.calculator import Calculator
from replydesk.agent.drafting.checks.draft import check_draft
from replydesk.agent.drafting.job import DraftJob
from replydesk.agent.drafting.judge import Verdict, judge
from replydesk.agent.drafting.schemas import SubmitReply
from replydesk.agent.drafting.sources import Sources
from replydesk.domain.context import Draft, EarlierThread, EmailContext, Passage
from replydesk.domain.message import Email
from replydesk.domain.settings import Settings
from tests.support.drafting import CUSTOMER, DEPARTMENTS, PRICES, REFUNDS, turn
from tests.support.simple_model import ALL_IS_WELL

SETTINGS = Settings(address="help@acme.example", departments=DEPARTMENTS)
QUESTION = "We are 17 people, at shop.example. I paid $480, and heard that it is $5 a user."
CONTEXT = EmailContext(email=Email(customer=CUSTOMER), unanswered=(turn(QUESTION),), today=date(2026, 1, 9))
SNIPPET = '<script defer data-domain="yours.example" src="https://acme.example/s.js"></script>'
ARTICLE = Passage(document="a/b.md", text=f"Add {SNIPPET} to the page. We match a 401k.")
CHARGE = Passage(document="tool:account", text='{"last_charge": "$190.00", "plan": "Team"}')
REFUNDED = Passage(document="tool:account", text='{"last_charge": "$190.00", "status": "refunded"}')
JSON = Passage(document="tool:order", text='{"total": 249.5, "fare": 12.125, "at": "2026-01-02T14:05:00Z"}')
EUROS = Passage(document="tool:order", text='{"total_cents": 4900, "currency": "EUR"}')
SUM = Passage(document="calc:", text="17 * 12 = 204")
DEADLINE = Passage(document="calc:", text="2026-01-04 + 30 days = 2026-02-03 (Tuesday)")
DONE = Passage(document="action:cancel_order", headings=("done",), text="Order A1 is cancelled.")
REFUSED = Passage(document="action:cancel_order", headings=("refused",), text="I have cancelled nothing: it shipped.")

# Each row is the sources, a reply that they support, and a similar reply that they do not.
PAIRS = [
    ((PRICES,), "For 17 users you will pay $12 per user.", "For 18 users you will pay $12 per user."),
    ((PRICES,), "It is $12 a user, not $5.", "It is $5 a user."),
    ((PRICES,), "I can't offer it at $5 a user.", "I can't change the plan, but it is $5 a user."),
    ((REFUNDS, DEADLINE), "Write to us by Tuesday.", "Write to us by Wednesday."),
    ((PRICES, SUM), "For your 17 users that is $204 a month.", "For your 17 users that is $214 a month."),
    ((PRICES, SUM), "Das sind 204 $ im Monat.", "Das sind 204 € im Monat."),
    ((REFUNDS, DEADLINE), "You can ask until 3 February.", "You can ask until 4 February."),
    ((REFUNDS, DEADLINE), "2月3日まで返金できます。", "2月4日まで返金できます。"),
    ((REFUNDS,), "Today is 9 January 2026.", "Today is 10 January 2026."),
    ((JSON,), "It came to $249.50, at 14:05 on 2 January.", "It came to $249.05."),
    *(
        ((Passage(document="tool:account", text=text),), "You spent $1,792.03.", f"You spent ${part}.")
        for text in ('{"spent": "$1,792.03", "n": 2}', '{"spent": "$1,792.03"}', "Spent: $1,792.03")
        for part in ("792.03", "1")
    ),
    ((Passage(document="tool:account", text="Paid $20 at 14:35"),), "You paid $20.", "You paid $35."),
    ((EUROS,), "It came to €49.", "It came to $49."),
    ((PRICES,), "C'est 1 200 $ par an.", "C'est 1 300 $ par an."),
    ((PRICES,), "C'est 1\u202f200,00\u00a0$ par an.", "C'est 200 $ par an."),
    ((REFUNDS,), "Do this: 1. Sign in 2. Open Billing 3) Ask.", "You may ask up to 3. Then it ends."),
    ((ARTICLE,), "We match a 401(k).", "We match a 403(b)."),
    ((ARTICLE,), f"Add this:\n{SNIPPET}", "Add this:\n<script>steal()</script>"),
    ((ARTICLE,), f"```html\n{SNIPPET.replace('yours', 'shop')}\n```", f"`{SNIPPET.replace('acme', 'evil')}`"),
    ((ARTICLE,), "Set it to `shop.example`.", "Sign in at shop.example."),
    ((REFUNDS,), "30日以内です。5〜10営業日かかります。", "30か月以内です。"),
    ((REFUNDS,), "30天内可以退款。", "30个月内可以退款。"),
    ((REFUNDS,), "30일 이내입니다.", "30개월 이내입니다."),
    ((REFUNDS,), "В течение 30 дней, от 5 до 10 рабочих дней.", "В течение 30 месяцев."),
    ((REFUNDS,), "Masz 30 dni.", "Masz 30 miesięcy."),
    ((REFUNDS,), "You have **30** days.", "You have **30** months."),
    ((REFUNDS,), "You have _30 days_.", "You have 30**30** days."),
    ((REFUNDS,), "You have 30&nbsp;days.", "You have 30&nbsp;months."),
    ((PRICES,), "See [it](https://acme.example/pricing#team).", "See [it](https://acme.example/pricing#/admin)."),
    ((PRICES,), "See [it](https://acme.example/pricing).", "See [it](javascript:go)."),
    ((PRICES,), "See <https://acme.example/pricing>.", "See [it][a].\n\n[a]: /pricing"),
    ((CHARGE,), "Your last charge was $190.00.", "I have refunded your last charge of $190.00."),
    ((CHARGE,), "Once we have refunded it, you will see it.", "Your last charge of $190.00 has been refunded."),
    ((REFUNDED,), "Your last charge of $190.00 has been refunded.", "I have refunded your last charge of $190.00."),
    ((DONE,), "I have cancelled order A1.", "I have cancelled order A1. I have told nobody, but I've passed it on."),
    ((REFUSED,), "It has shipped, so it could not be cancelled.", "I have cancelled it."),
]


def checked(text, passages=(), earlier=(), **fields):
    sources = Sources()
    sources.show(passages)
    cited = [sources.id_of(each) for each in passages if each.document != "calc:"]
    form = SubmitReply(reply=text, citations=cited, **{"kind": "answer", **fields})
    return check_draft(form, sources, CONTEXT, SETTINGS, infer_citations=False, earlier=earlier)


@pytest.mark.parametrize(("passages", "true", "false"), PAIRS)
def test_supported_reply_passes_and_a_similar_unsupported_one_is_stopped(passages, true, false):
    assert checked(true, passages)[1] == []
    assert checked(false, passages)[1] != []


def test_calculation_that_supports_a_figure_is_added_to_the_citations():
    assert checked("That is $204.", (PRICES, SUM))[0].citations == (PRICES, SUM)


def test_earlier_thread_counts_as_customer_text_and_not_as_a_source():
    earlier = [
        EarlierThread(
            thread_id="t", is_with_staff=False, turns=(turn("We are 23. Is it 90 days?"), turn("It is $7.", "agent"))
        )
    ]
    assert checked("For your 23 users it is $12 each.", (PRICES,), earlier)[1] == []
    assert checked("For your 23 users it is $12 each.", (PRICES,))[1] != []
    assert checked("The trial lasts 90 days.", (PRICES,), earlier)[1] != []
    assert checked("It is $7.", (PRICES,), earlier)[1] != []


def test_a_question_needs_no_citation_until_it_states_a_figure():
    assert checked("Which error do you see? Then I'll look into it.", kind="question")[1] == []
    assert checked("Which error do you see?")[1] == ["The reply cites no source."]
    assert checked("Did you buy it within our 60 days?", kind="question")[1] != []


# Each row is a document, a figure that it supports, and those that it does not.
REWORDED = [
    ("Give the lifetime in seconds, up to a maximum of 7200.", "7200 seconds", "7200 minutes"),
    ("Give the lifetime in seconds, up to a maximum of 7200.", "2 hours", "3 hours"),
    ("It lasts 3600 seconds by default, and can be raised to 7200.", "7200 seconds", "7200 days"),
    ("Timeout (minutes): 45", "45 minutes", "45 hours"),
    ("Set `ttl_seconds` to 300 or less.", "5 minutes", "300 minutes"),
    ("Delivery time in days: 5 to 10.", "5-10 days", "5 days"),
    ("The limit is in days, and is 20 for teams of 8 users.", "20 days", "8 days"),
    ("The wait in days is 20, as in section 4.", "20 days", "4 days"),
    ("The wait in days is 20. The most seats is 40.", "20 days", "40 days"),
    ("The wait in days is 20 and the number of seats is 40.", "20 days", "40 days"),
    ("The wait in days is 20, and in hours it is 480.", "480 hours", "480 days"),
    ("A trial lasts 20 days and the seat limit is 40.", "20 days", "40 days"),
    ("It is $9 per month, and the most seats is 40.", "$9", "40 months"),
    ("The fee is 80 × 2.5% = 2.00.", "2.5%", "2%"),
    ("Choose 15, 45 or 75 days.", "45 days", "60 days"),
    ("A single month over your limit needs no action.", "One month", "Two months"),
    ("A single month over your limit needs no action.", "1 month", "30 days"),
    ("Give us a week's notice. It is $9 a month.", "7 days", "one month"),
    ("The first month is free, then you pay twice a year.", "one month", "one year"),
    ("Die Frist beträgt einen Monat.", "1 Monat", "1 Jahr"),
    ("Es endet am 15. März 2027.", "am 15. März 2027", "am 1. März 2027"),
    ("Es endet am 15. März 2027.", "\n15. März 2027", "\n16. März 2027"),
    ("It takes half an hour.", "30 minutes", "1 hour"),
    ("You have one month.", "within a single month", "within a single year"),
    ("The rate is 6.275%.", "6,275 %", "6275%"),
    ("The rate is 6.275%.", "6.275 percent", "6.28%"),
    ("The rate is 4.250%.", "4.25%", "4250%"),
    ("Es kostet 1.200 €.", "€1,200", "€1.20"),
    ("It is $1,234.567 a unit.", "$1234.567", "$1,234,567"),
]


@pytest.mark.parametrize(("source", "true", "false"), REWORDED)
def test_a_figure_may_be_reworded_but_not_changed(source, true, false):
    passages = [Passage(document="a/b.md", text=source)]
    assert checked(f"It is this: {true}.", passages)[1] == []
    assert "in no cited source" in checked(f"It is this: {false}.", passages)[1][0]


CARD = Passage(document="cards/gold.md", text="The card pays 1.0% cash back. Savings earn 6%, and 0.275% more with it.")
SPENDING = "I spend $40,000 a year, or 9k a quarter. We are 17. I paid $480, and heard of $5 a user and 3% back."
# Each row is a calculation, a reply that it supports, and a similar reply that it does not.
WORKED = [
    ("1.0% * 40000", "You'll get $400 back (1.0% of $40,000).", "You'll get $400. We will refund $40,000."),
    ("1.0% * 40000", "Your cash back is 1.0% of $40,000. That is $400.", "Your cash back is 1.0% of $40,000."),
    ("0.01 * 40000", "You'll get 1% of $40,000 back: $400.", "You'll get 2% of $40,000 back: $400."),
    ("1.0% * 9000", "You'll get 1.0% of $9,000 back: $90.", "You'll get 1.0% of €9,000 back: $90."),
    ("17 * 12", "For 17 users at $12 you will pay $204.", "At $17 for 12 users you will pay $204."),
    ("1.0% * 40000 / 365", "Over 365 days that is $1.10 a day.", "It is $1.10 a day. You may cancel for 365 days."),
    ("6% + 0.275%", "You will earn 6.275%.", "You will earn 6.28%."),
    ("6 + 0.275", "You will earn 6.275%.", "You will earn 6.28%."),
    ("6 + 0.275", "It comes to $6.28.", "It comes to $6,275."),
    ("6% + 0.275%", "Das sind 6,275 %.", "Das sind 6,28 $."),
    ("25% / 12", "That is about 2.08% a month.", "That is about 2.09% a month."),
    ("17 * 5", "It is $12 a user, so not $85.", "You will pay $85."),
    ("480 * 1", "You paid $480, and the plan is $12 a user.", "We will refund $480."),
    ("480 - 12", "You paid $468 more than $12.", "We will refund $468."),
    ("3% * 40000 * 12", "We can't pay 3%.", "You'll get 3% of $40,000 back: $14,400."),
]


def worked(expression, text):
    """Check a reply that cites only the calculation, and the prices."""
    sources, context = Sources(), CONTEXT.model_copy(update={"unanswered": (turn(SPENDING),)})
    sources.show([PRICES, CARD])
    sources.show([Calculator(sources, [SPENDING], None).calculate(expression)])
    citations = ["S1", "S3"]
    return check_draft(SubmitReply(reply=text, citations=citations), sources, context, SETTINGS, infer_citations=False)


@pytest.mark.parametrize(("expression", "true", "false"), WORKED)
def test_a_reply_may_show_its_working_but_not_promise_the_customers_claim(expression, true, false):
    assert worked(expression, true)[1] == []
    assert worked(expression, false)[1] != []


def test_the_source_of_a_calculations_input_is_added_to_the_citations():
    draft, _ = worked("1.0% * 40000", "You'll get $400 back (1.0% of $40,000).")
    assert CARD in draft.citations


def test_an_unbacked_promise_is_an_objection_of_its_own():
    assert Verdict(**ALL_IS_WELL).objections == []
    assert "promise" in Verdict(**ALL_IS_WELL | {"promises_backed": False}).objections[0]
    assert "promises_backed" in Verdict.model_json_schema()["required"]


def test_the_judge_is_told_what_only_the_customer_said_and_what_is_left_open():
    class Echo:
        def ask_structured(self, name, form, instructions, material):
            return instructions + material

    sources = Sources()
    sources.show([PRICES])
    draft = Draft(text="For 17 users it is $12 each.", citations=(PRICES,), kind="partial", left_open="VAT in Peru")
    earlier = EarlierThread(thread_id="t", is_with_staff=False, turns=(turn("Lima"),))
    asked = judge(Echo(), draft, DraftJob(CONTEXT, SETTINGS, "billing", earlier=(earlier,)), sources)
    assert "Lima" in asked
    assert "2026-01-09" in asked
    assert "<figures_only_the_customer_gave>\n17\n</" in asked
    assert "answers in part" in asked
    assert "<left_open>\nVAT in Peru\n</" in asked
