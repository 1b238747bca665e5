"""What `replydesk deploy` and `doctor` ask of DNS and AWS that moto cannot answer."""

from types import SimpleNamespace

import dns.resolver

from tests.support.harness import ADDRESS

SES = "inbound-smtp.us-east-1.amazonaws.com"
GOOGLE = "smtp.google.com"
INBOX = "team@acme.example"
ADMIN = "kim@acme.example"
ANSWERS = ("--address", ADDRESS, "--inbox", INBOX, "--admin", ADMIN)
TOKENS = ["one", "two", "three"]
VERIFIED = {"VerifiedForSendingStatus": True, "DkimAttributes": {"Status": "SUCCESS", "SigningEnabled": True}}
PENDING = {"VerifiedForSendingStatus": False, "DkimAttributes": {"Status": "PENDING", "Tokens": TOKENS}}
PRODUCTION = {
    "SendingEnabled": True,
    "ProductionAccessEnabled": True,
    "SendQuota": {"MaxSendRate": 14.0, "Max24HourSend": 50000.0},
}


def lambda_limits(limit):
    return lambda _: {"AccountLimit": {"ConcurrentExecutions": limit, "UnreservedConcurrentExecutions": limit}}


def beyond_moto():
    """Return answers by operation name, for an account that is still in the SES sandbox."""
    return {
        "DescribeType": lambda _: {},
        "GetAccount": lambda _: PRODUCTION | {"ProductionAccessEnabled": False},
        "GetAccountSettings": lambda_limits(1000),
        "GetFoundationModelAvailability": lambda _: {"agreementAvailability": {"status": "AVAILABLE"}},
    }


def fake_dns(monkeypatch, records):
    """Answer MX queries from `records`, which maps a domain or `*.domain` to its hosts, or to an error to raise."""

    def resolve(name, kind, lifetime):
        name = name.removesuffix(".")
        found = records.get(name) or records.get("*." + name.partition(".")[2]) or dns.resolver.NXDOMAIN()
        if isinstance(found, Exception):
            raise found
        return [SimpleNamespace(preference=10, exchange=f"{host}.") for host in found]

    monkeypatch.setattr(dns.resolver, "resolve", resolve)
    return records
