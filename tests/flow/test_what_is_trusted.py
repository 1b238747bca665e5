"""Whose word counts for who wrote, and for whom a reply is."""

import pytest

from tests.support.office import REFUND, ending


@pytest.mark.parametrize(("dmarc", "outcome"), [("FAIL", "escalated"), ("GRAY", "replied")])
def test_a_dkim_pass_does_not_outweigh_a_dmarc_failure(office, dmarc, outcome):
    assert ending(office.ask(REFUND, verdicts={"dkim": "PASS", "dmarc": dmarc}))[0] == outcome
