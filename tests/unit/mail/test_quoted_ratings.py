"""Our own rating links, quoted back by a customer, are not their words."""

import io
import textwrap
from email.message import EmailMessage
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from replydesk.domain.attachments import AttachmentContent
from replydesk.domain.message import Email
from replydesk.domain.phrases import translations
from replydesk.domain.rating_links import TOKEN_LENGTH, email_in_token, rating_links
from replydesk.domain.settings import Settings
from replydesk.mail.quoted_ratings import without_rating_links
from replydesk.mail.reading import read_email
from replydesk.mail.rendering import Link, MailBody
from replydesk.mail.secrets import masked_email
from tests.support.strategies import typed

SETTINGS = Settings(address="help@acme.example")
EMAIL_ID, KEY = "0123456789abcdef0123", b"k" * 32
LINKS = rating_links("https://a1b2c3d4e5.execute-api.ap-southeast-2.amazonaws.com", EMAIL_ID, KEY)
TOKEN = LINKS.yes.rpartition("/")[2]
OUTLOOK = "From: Acme Support <help@acme.example>\nSent: Monday, 1 March 2027 10:00\nTo: Ana\nSubject: Re: Refund\n\n"


def ours(language="en", link=str):
    phrases = SETTINGS.phrases(language)
    answers = [Link(phrases.rating_yes, link(LINKS.yes)), Link(phrases.rating_no, link(LINKS.no))]
    return MailBody("It takes 5 days.", footer=phrases.automatic, question=phrases.rating, answers=answers)


def read(text, subtype="plain"):
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = "ana@customer.example", "help@acme.example", "Re: Refund"
    mail.set_content(text, subtype=subtype)
    return read_email(io.BytesIO(mail.as_bytes()), SETTINGS)


def test_a_token_names_its_email_only_to_whoever_has_the_key():
    changed = [TOKEN[:at] + ("a" if TOKEN[at] != "a" else "b") + TOKEN[at + 1 :] for at in range(len(TOKEN))]

    assert email_in_token(TOKEN, KEY) == EMAIL_ID
    assert email_in_token(TOKEN, b"x" * 32) is None
    assert {email_in_token(each, KEY) for each in (*changed, TOKEN[:-1], TOKEN + "a", "", "é" * 40)} == {None}


@pytest.mark.parametrize("language", translations())
def test_history_that_is_kept_loses_the_question_and_its_links(language):
    email = read(f"My answers are below.\n\n{OUTLOOK}{ours(language).text}")

    assert email.new_text.endswith("It takes 5 days.")
    assert email.text.endswith(SETTINGS.phrases(language).automatic)


@pytest.mark.parametrize("width", [60, 64, 68, 72, 76, 100])
@pytest.mark.parametrize("mark", ["> ", ""])
def test_a_link_that_was_wrapped_is_removed_whole(width, mark):
    *above, yes, no = ours().text.splitlines()
    wrapped = [f"\n{mark}".join(textwrap.wrap(line, width, break_on_hyphens=False)) for line in (yes, no)]
    quoted = "\n".join(f"> {line}" for line in (*above, *wrapped))
    email = read(f"And by card?\n\nOn 1 March 2027 at 10:00, Acme <help@acme.example> wrote:\n{quoted}\n\nAna")

    assert email.new_text == "And by card?\n\nAna"
    assert "amazonaws" not in email.text
    assert TOKEN[-6:] not in email.text


@pytest.mark.parametrize(
    "link",
    [
        str,
        lambda url: (
            f"https://eur01.safelinks.protection.outlook.com/?url={quote(url, safe='')}&data=05%7C02&reserved=0"
        ),
        lambda url: f"https://urldefense.com/v3/__{url}__;!!AbC!dEf$",
        lambda url: f"https://urldefense.proofpoint.com/v2/url?u={url.replace(':', '-3A').replace('/', '_')}&d=Dw&e=",
        lambda url: f"https://url.uk.m.mimecastprotect.com/s/AbCd{len(url)}?domain=amazonaws.com",
    ],
)
def test_links_are_removed_from_html_and_after_a_scanner_has_rewritten_them(link):
    body = ours(link=link)
    clients = [
        read(f"<p>See below:</p>{body.html}", "html"),
        read(f"See below:\n\n{body.text}"),
        read(f"See below:\n\nIt takes 5 days.\n\nDid this help? Yes<{link(LINKS.yes)}> · No<{link(LINKS.no)}>"),
        read(f"See below:\n\nIt takes 5 days.\n\nDid this help? *Yes*\n<{link(LINKS.yes)}> · *No*\n<{link(LINKS.no)}>"),
    ]

    assert [email.new_text for email in clients] == ["See below:\n\nIt takes 5 days."] * 4


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        ("Did this help? No, it did not.", "Did this help? No, it did not."),
        ("Did this help?\nYes\nNow for my invoice.", "Did this help?\nYes\nNow for my invoice."),
        (f"Did this help? Not at all\nYes: {LINKS.yes}\nNo: {LINKS.no}", "Did this help? Not at all"),
        (f"See https://acme.example/a\n{LINKS.no}\nis broken", "See https://acme.example/a\n\nis broken"),
        ("Is https://acme.example/rate/no/thanks right?", "Is https://acme.example/rate/no/thanks right?"),
    ],
)
def test_what_the_customer_wrote_is_kept(written, kept):
    assert read(written).new_text == kept


def test_a_link_in_an_attached_file_is_not_shown_to_the_model():
    email = Email(attachment_contents=(AttachmentContent(name="reply.pdf", text=ours().text),))
    [content] = masked_email(email).attachment_contents

    assert "It takes 5 days." in content.text
    assert TOKEN not in content.text


@given(st.binary(min_size=10, max_size=10).map(bytes.hex), st.integers(0, TOKEN_LENGTH - 1), typed("a", "7", most=2))
def test_a_token_names_its_email_and_any_change_to_it_names_none(email_id, place, other):
    token = rating_links("", email_id, KEY).no.rpartition("/")[2]
    changed = token[:place] + other + token[place + 1 :]
    assert email_in_token(changed, KEY) == (email_id if changed == token else None)
    assert (email_in_token(token, KEY), email_in_token(token, b"another key")) == (email_id, None)


@given(st.sampled_from(sorted(translations())), st.integers(30, 120), st.sampled_from(["", "> ", ">> "]))
def test_a_link_is_removed_however_it_is_wrapped_and_the_customers_words_stay(language, width, mark):
    phrases = SETTINGS.phrases(language)
    lines = [phrases.rating, f"{phrases.rating_yes}: {LINKS.yes}", f"{phrases.rating_no}: {LINKS.no}"]
    quoted = "\n".join(mark + piece for line in lines for piece in textwrap.wrap(line, width))
    cleaned = without_rating_links(f"Where is it?\n\n{quoted}\n\nAna", SETTINGS)
    assert (cleaned[:12], cleaned[-3:]) == ("Where is it?", "Ana")
    assert TOKEN[-8:] not in "".join(filter(str.isalnum, cleaned))
