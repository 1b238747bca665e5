import pytest

from replydesk.domain.connectors import ConnectorSettings
from replydesk.domain.hosts import is_loopback, is_public_https


@pytest.mark.parametrize(
    ("url", "loopback", "public"),
    [
        ("http://localhost:11434/v1", True, False),
        ("https://LOCALHOST", True, False),
        ("https://127.0.0.2", True, False),
        ("http://[::1]:8000", True, False),
        ("https://localhost.acme.example", False, True),
        ("https://localhost@acme.example", False, True),
        ("http://acme.example", False, False),
        ("https://192.168.1.20", False, False),
        ("https://orders.internal.", False, False),
        ("https://orders", False, False),
        ("https://[::1", False, False),
        ("", False, False),
    ],
)
def test_a_url_is_on_this_computer_or_public_or_neither(url, loopback, public):
    assert (is_loopback(url), is_public_https(url)) == (loopback, public)


def test_a_connector_on_a_private_network_is_not_for_a_stack():
    calls = {"get_order": {"description": "An order.", "request": "GET /orders?email={customer}", "fields": ["id"]}}
    table = ConnectorSettings(kind="http", base_url="https://orders.internal", calls=calls)

    assert "a stack calls only public https:// addresses" in table.why_not_on_a_stack
