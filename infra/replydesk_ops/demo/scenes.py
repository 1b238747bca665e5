"""The customer emails that `replydesk demo` sends. The replies are not scripted here: the models produce them."""

from dataclasses import dataclass, field

LEAD = "sam@fernway.example"
"""The support lead of the invented company."""


@dataclass(frozen=True)
class Scene:
    """One customer's conversation in the demo."""

    title: str
    sender: str
    subject: str
    texts: tuple[str, ...]
    """The bodies of the customer's emails, in order. Each later email answers the reply to the previous one."""
    headers: dict[str, str] = field(default_factory=dict)


SCENES = (
    Scene(
        "A billing thread that goes past the cap",
        "Dana <dana@customer.example>",
        "Refund question",
        (
            "Hello,\n\nWe paid for a year last week by mistake. Within how many days can I get a full refund?\n\nDana",
            "Good to hear. How long does a refund take to reach my account?",
            "And where can I download the invoice for our records?",
            "One more thing: can the refund go to a different card?",
        ),
    ),
    Scene(
        "A support question",
        "Ravi <ravi@customer.example>",
        "Locked out",
        ("I forgot my password. How do I reset it?\n\nSent from my phone",),
    ),
    Scene(
        "A sales question",
        "Mei <mei@customer.example>",
        "Trying it out",
        ("Hi, how long is the free trial?\n\nBest,\nMei",),
    ),
    Scene(
        "A question that the documents do not answer",
        "Jonas <jonas@customer.example>",
        "Conference",
        ("Would you like to sponsor our beekeeping conference in Oslo next spring?",),
    ),
    Scene(
        "An out-of-office note",
        "Priya <priya@customer.example>",
        "Automatic reply: Your invoice",
        ("I am out of the office until Monday, with no access to email.",),
        {"Auto-Submitted": "auto-replied"},
    ),
)

REFUND_SCENE = Scene(
    "A refund that a person approves",
    "Dana <dana@customer.example>",
    "Renewed by mistake",
    ("We meant to stop before the renewal. Please refund invoice FW-1188.",),
)
"""This scene runs only with the sample knowledge folder, so the demo never approves a company's real action."""
