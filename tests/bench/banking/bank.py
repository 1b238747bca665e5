"""Writes the bank's knowledge folder, as its support lead would set it up.

Documents titled "Internal" are never shown to the agent as knowledge. Those on advising a customer, chosen by their
titles, are entered as procedures instead. The others describe back-office tools, and stay out.
"""

import json
import re

ADDRESS = "help@bank.example"

_ON_ADVISING = re.compile("Opening|Promotion|Referral Program|Rewards")
_CATEGORY = re.compile(
    r"doc_((?:business_)?(?:checking_accounts|savings_accounts|credit_cards)|bank_accounts|buy_now_pay_later"
    r"|everyone_pay|personal_subscriptions|customer_support)_(.+)_(\d+)"
)
_TOOLS = '''\
import json
from pathlib import Path


def get_records(customer: str) -> dict | str:
    """This customer's profile, accounts, cards, transactions and referrals."""
    return json.loads(Path(__file__).with_name("_records.json").read_text())[customer] or "They are not a customer yet."
'''


def address_of(task):
    return f"{task['id']}@customer.example"


def write_bank(documents, tasks, kb, url, model):
    settings = f'company = "Rho-Bank"\naddress = "{ADDRESS}"\n[model]\nprovider = "openai"\nname = "{model}"\n'
    settings += f'base_url = "{url}"\ntimeout = 1800\n'
    for number, each in enumerate(documents):
        title, text = each["title"], each["content"]
        category, subject, name = _CATEGORY.fullmatch(each["id"]).groups()
        (folder := kb / "support" / category / subject).mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.md").write_text(f"# {title}\n\n{text}\n", encoding="utf-8")
        if "Internal" in title and _ON_ADVISING.search(title):
            when, steps = (json.dumps(it, ensure_ascii=False) for it in (title.removeprefix("Internal: "), text[:4000]))
            settings += f"[procedures.advice_{number}]\nwhen = {when}\nsteps = {steps}\n"
    (kb / "replydesk.toml").write_text(settings, encoding="utf-8")
    (kb / "tools.py").write_text(_TOOLS)
    (kb / "_records.json").write_text(json.dumps({address_of(task): _own_records(task) for task in tasks}))


def _own_records(task):
    """The task's records, with the address that the customer writes from."""
    records = task["records"]
    return records and records | {"users": [user | {"email": address_of(task)} for user in records.get("users", ())]}
