"""The model's own sign-off is removed, in any language, and nothing else is."""

import pytest

from replydesk.agent.drafting.checks.sign_off import without_sign_off
from replydesk.domain.phrases import translations
from replydesk.domain.settings import Settings
from tests.support.drafting import DEPARTMENTS

SETTINGS = Settings(company="Acme", address="help@acme.example", departments=DEPARTMENTS)
BODY = "Hi Dana,\n\nYou have 30 days."

SIGN_OFFS = [
    *(f"\n\n{each['signature'].replace('{team}', 'Acme Support')}" for each in translations().values()),
    "\n\nBest,\nAnna",
    "\nBest regards,\nAcme Support",
    "\n\nBest regards,",
    "\n\nThanks,\nBest regards,\nAcme Support",
    "\n\nKind regards\n\nAnna Lee\nCustomer Support\nAcme Inc\nhelp@acme.example\n+1 555 010 2030",
    "\n\nBest regards,\n[Your Name]\n<acme.example>",
    "\n\n**Best regards,**\n**Acme Support**",
    "\n\n--\nAcme Support",
    "\n\nThanks!\nThe Acme Team",
    "\n\nThank you,\nAnna",
    "\n\nCheers, Anna",
    " Best regards, Acme Support",
    " Best regards, Acme Support.",
    " Best regards,\nAcme",
    "\n\n— The Acme Support Team",
    "\nAcme Support",
    "\n\nHave a great day!\n\nBest regards,\nAcme Support",
    "\n\nViele Grüße\nIhr Acme-Team",
    "\n\nBien cordialement,\nL'équipe Acme",
    "\n\nSaludos cordiales,\nEl equipo de atención",
    "\n\nС уважением,\nСлужба поддержки",
    "\n\nÜdvözlettel,\nKovács Anna",
    "\n\nSaygılarımızla,\nAcme Destek Ekibi",
    "\n\nΜε εκτίμηση,\nΗ ομάδα της Acme",
    "\n\nसादर,\nAcme सहायता टीम",
    "\n\nขอแสดงความนับถือ\nAcme Support",
    "\n\nよろしくお願いいたします。",
    "\n\nAcmeサポートチーム",
]
CONTENT = [
    "The plans are:\nGood\nBetter\nBest",
    "Choose:\n\nBest\nIt has no limits",
    "We have two plans.\n\nGood\nFive Seats\n\nBest\nUnlimited Seats",
    "- **Go** to `Billing`\n- Pay",
    "Hi Dana,\n\nYes",
    "Hi Dana,\n\nThanks,\nplease restart the app",
    "Hi Dana,\n\nThanks!\nOpen Settings, then choose Billing.",
    "Thank you",
    f"{BODY}\n\nThank you!",
    f"{BODY}\n\nThanks for choosing Acme!",
    f"{BODY}\n\nContact Acme Support",
    f"{BODY}\n\nIf it fails,\nrestart Acme",
    f"{BODY}\n\nStep one\nOpen Acme",
    f"{BODY}\n\nAcme Basic\nAcme Pro",
    f"{BODY}\n\n如果仍有问题，\n请重启应用",
    f"{BODY} Who sends the invoice? Acme.",
    "Send it to:\n\nAcme Support\nHarbour Street",
    "Send it to\n\nAcme Ltd,\nLeeds",
    "Your signature will read:\n\nBest regards,\nAcme Support",
    "Use this template.\n\n```\nHello,\n\nBest regards,\nAcme Support\n```",
    "Use this template.\n\n> Best regards,\n> Acme Support",
    "Write this.\n\nPlease cancel.\n\nRegards,\nDana Fox\n\nThen send it to your bank.",
]


@pytest.mark.parametrize("sign_off", SIGN_OFFS)
def test_a_sign_off_is_removed(sign_off):
    kept = BODY + "\n\nHave a great day!" * ("great day" in sign_off)
    assert without_sign_off(BODY + sign_off, SETTINGS, "en") == kept


@pytest.mark.parametrize("text", CONTENT)
def test_content_that_looks_like_a_sign_off_is_kept(text):
    assert without_sign_off(text, SETTINGS, "en") == text
    assert without_sign_off(f"{text}\n\nBest regards,\nAcme Support", SETTINGS, "en") == text


@pytest.mark.parametrize("below", ["P.S. Monthly plans are not refundable.", "Monthly plans are not refundable."])
def test_text_below_a_sign_off_is_kept(below):
    assert without_sign_off(f"{BODY}\n\nRegards,\nAcme Support\n\n{below}", SETTINGS, "en") == f"{BODY}\n\n{below}"


def test_the_companys_own_signature_is_removed():
    settings = SETTINGS.model_copy(update={"signature": "Happy sailing!\nYour crew at Pier 39"})
    assert without_sign_off(f"{BODY}\n\n{settings.signature}", settings, "en") == BODY
