"""A small company's documents and settings, and `draft`, which runs the drafting loop for one of its customers."""

from datetime import UTC, datetime

from replydesk.agent.drafting.document_search import DocumentSearch
from replydesk.agent.drafting.job import DraftJob
from replydesk.agent.drafting.loop import draft_reply
from replydesk.domain.context import EmailContext, Passage, Turn
from replydesk.domain.documents import Document, Library
from replydesk.domain.message import Email
from replydesk.domain.settings import Department, Settings
from replydesk.knowledge.keywords import Keywords
from replydesk.knowledge.library_search import LibrarySearch
from replydesk.tools.functions import Functions

CUSTOMER = "dana@customer.example"
REFUNDS = Passage(
    document="billing/refunds.md",
    title="Refunds",
    url="https://acme.example/help/refunds",
    text="Annual plans can be refunded in full within 30 days of purchase. Monthly plans are not refundable. "
    "A refund reaches your card in 5-10 business days. To ask for one, write to billing@acme.example.",
)
PRICES = Passage(
    document="sales/prices.md",
    title="Prices",
    text="The Team plan costs $12 per user a month, or $1,200 a year for 10 users. Charities get 25% off. The trial "
    "lasts 14 days. Prices change on March 1, 2027. See https://acme.example/pricing or call +1 555 010 2030.",
)
CONTACT = Passage(
    document="shared/contact.md",
    title="Contact",
    text="Support is open Monday to Friday, 9am to 5pm. Send cheques to 12 Harbour Street, Leeds. Each account "
    "has 50 GB of storage. Acme is SOC 2 certified. Backups are kept for one year.",
)
EXPORT = Passage(document="support/export.md", title="Export", text="An export link stays valid for 48 hours.")
LIBRARY = Library(
    documents=tuple(
        Document(path=each.document, title=each.title, passages=(each,)) for each in (REFUNDS, PRICES, CONTACT, EXPORT)
    )
)
DEPARTMENTS = {
    "billing": Department(description="Invoices, refunds and payments"),
    "sales": Department(description="Prices, plans and discounts", examples=("Is there a trial?",)),
    "support": Department(description="Exports, passwords and errors"),
}


def settings_for(server, timeout=30, **settings):
    model = server.provider(timeout=timeout)
    fixed = {"company": "Acme", "address": "help@acme.example", "departments": DEPARTMENTS, "model": model}
    return Settings(**{**fixed, **settings})


def turn(text, author="customer"):
    return Turn(email_id="e1", author=author, at=datetime(2026, 12, 1, tzinfo=UTC), subject="A question", text=text)


def draft(
    server,
    question="Can annual plans be refunded?",
    *,
    passages=(REFUNDS, PRICES, CONTACT),
    history=(),
    email=None,
    library=LIBRARY,
    tools=None,
    offered=(),
    earlier=(),
    known=(),
    settings=None,
    **changes,
):
    """Draft a reply. The model is shown REFUNDS as S1, PRICES as S2 and CONTACT as S3, and must search to find EXPORT.

    `known` sets other fields of the `EmailContext`, and `changes` overrides settings.
    """
    email = email or Email(customer=CUSTOMER, customer_name="Dana", text=question)
    context = EmailContext(email=email, history=history, unanswered=(turn(question),), passages=passages)
    settings = settings or settings_for(server, **changes)
    job = DraftJob(context.model_copy(update=dict(known)), settings, "billing", offered, earlier)
    by_keyword = LibrarySearch(library, Keywords.of(library.passages))
    documents = DocumentSearch(lambda: library, lambda: by_keyword, settings, "billing")
    return draft_reply(job, documents, Functions.of(tools, settings))
