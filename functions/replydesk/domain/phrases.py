"""The fixed sentences in mail to a customer, which no model writes. Their translations are in `phrases.toml`."""

import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files

from pydantic import Field

from replydesk.domain.record import Frozen

ENGLISH = "en"


class Phrases(Frozen):
    signature: str = Field("", description="Ends each mail, in place of `signature`. May hold `{team}`.")
    sources: str = Field("", description="Heads the links that a reply rests on.")
    automatic: str = Field("", description="Says that a reply is automatic.")
    approved: str = Field("", description="Says that a reply is automatic, and that a person approved it.")
    notice: str = Field("", description="The hand-over notice.")
    notice_footer: str = Field("", description="Says that the notice is automatic.")
    open: str = Field("", description="In the notice, within `hours`. `{time}` is when they end.")
    closed: str = Field("", description="In the notice, outside `hours`. `{time}` is when they start.")
    rest: str = Field("", description="Says that a person has the rest of an email that was answered in part.")
    unread: str = Field("", description="Says that the attachments named by `{files}` were not read.")
    proposal: str = Field("", description="Comes before an action that the customer must confirm.")
    confirm: str = Field("", description="Comes after such an action, and says how to confirm or change it.")
    rating: str = Field("", description="Asks whether a reply helped, below it and on the rating page.")
    rating_yes: str = Field("", description="The answer that it did.")
    rating_no: str = Field("", description="The answer that it did not.")
    rating_comment: str = Field("", description="Labels the rating page's box for a comment.")
    rating_send: str = Field("", description="The rating page's button.")
    rating_thanks: str = Field("", description="Thanks the customer for a rating.")
    rating_passed_on: str = Field("", description="After a no, says that a person will look at the thread.")
    rating_change: str = Field("", description="The link with which to change a rating.")
    rating_closed: str = Field("", description="Says that a rating link does not work.")
    labels: dict[str, str] = Field(
        {},
        description='Your words for actions, parameters and choices, as in `{ cancel_order = "Cancel {order}" }`.',
    )


def phrases_in(language: str | None, reworded: Mapping[str, Phrases], signature: str | None) -> Phrases:
    """Choose each phrase from the nearest language that has it: `pt-BR`, then `pt`, then English.

    Within one language, the company's own wording in `reworded` wins over the built-in one.
    """
    subtags = (language or ENGLISH).lower().split("-")
    tags = [ENGLISH, *("-".join(subtags[:length]) for length in range(1, len(subtags) + 1))]
    own = {tag.lower(): phrases.model_dump(exclude_defaults=True) for tag, phrases in reworded.items()}
    found: dict[str, str] = {}
    labels: dict[str, str] = {}
    for tag in tags:
        if built_in := translations().get(tag):
            found = built_in | ({"signature": signature} if signature else {})
        found |= own.get(tag, {})
        labels |= own.get(tag, {}).get("labels", {})
    return Phrases.model_validate(found | {"labels": labels})


@cache
def translations() -> dict[str, dict[str, str]]:
    return tomllib.loads(files(__package__).joinpath("phrases.toml").read_text("utf-8"))
