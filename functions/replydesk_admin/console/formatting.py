"""How values read on a page: success messages, labels for outcomes and audit entries, and the Jinja filters."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

from markupsafe import Markup, escape

from replydesk.actions.look_up_fields import labelled_fields, look_up_title
from replydesk.actions.wording import on_one_line
from replydesk.domain.outcomes import Reason
from replydesk.domain.quantities import counted, format_duration
from replydesk_admin.operate.formatting import format_dollars

SUCCESS_MESSAGES = {
    "approve": "Approved. The reply is queued to be sent.",
    "edit": "Your version of the reply is queued to be sent.",
    "reject": "Rejected. The customer is sent nothing.",
    "take": "The agent will not reply in this thread.",
    "release": "The agent may reply in this thread again. Its earlier replies still count toward its limit.",
    "run": "Approved. It is queued to run, and the agent will then tell the customer how it ended.",
    "reply": "Your reply is queued to be sent.",
    "note": "Your note is added. Only staff see it.",
    "assign": "The last thread is assigned.",
    "mine": "This thread is yours now.",
    "assigned": "The chosen threads are assigned.",
    "tagged": "The chosen threads are tagged.",
    "replied": "Your reply is queued for each of the chosen threads.",
    "snooze": "The last thread is snoozed.",
    "reopen": "This thread is open again.",
    "unassign": "The last thread is unassigned.",
    "close": "The last thread is closed.",
    "closed": "The chosen threads are closed.",
    "saved": "Saved. The agent will start to use it in a moment.",
    "removed": "Removed. The agent stops using it as soon as that is published.",
    "resume": "Automatic replies are on. Threads that went to staff meanwhile stay with them.",
    "rollback": "Going back is queued. That release is marked below as soon as it is live.",
    "settings": "Saved.",
    "unchanged": "Nothing was different, so nothing was saved.",
    "previewed": "What you typed is below, and is not saved yet.",
    "role": "The role is changed, from their next click on.",
    "undone": "Undone.",
    "incident_updated": "Saved. It applies to every email from now on.",
    "all_clear_retried": "The all-clear is queued again for those whose mail was refused.",
    "checked": "Your check is recorded. Only staff see it.",
    "case_saved": "The test case is saved.",
    "case_removed": "The test case is removed. The reply's check stays.",
    "gap_tried": "The agent is drafting those emails again. Nothing is sent.",
    "topic_renamed": "Renamed, in past threads too.",
    "topic_merged": "Merged. Its threads now count under the other topic.",
    "topic_archived": "Archived. That frees a place for a new topic.",
    "topic_restored": "The agent can choose this topic again.",
    "dismissed": "Dismissed.",
    "sync": "A sync is queued.",
    "cancel": "Waiting drafts are withdrawn, and what is unanswered goes to the department's inbox.",
}
"""A redirect passes a key and not the text, so that a crafted link cannot make the console say anything else."""

NAMED_SUCCESS_MESSAGES = {
    "approve": "Approved. The reply is queued to be sent to {}.",
    "edit": "Your version of the reply is queued to be sent to {}.",
    "run": "Approved. It is queued to run, and the agent will then tell {} how it ended.",
    "reply": "Your reply is queued to be sent to {}.",
    "assign": "The thread with {} is assigned.",
    "unassign": "The thread with {} is unassigned.",
    "snooze": "The thread with {} is snoozed.",
    "close": "The thread with {} is closed.",
}
"""The same with the customer's name, for when another customer's thread has taken the place of theirs."""

_LABELS = {
    "escalated": "With a person",
    "review": "In review",
    "unfinished": "In progress",
    "ignored": "Automatic mail",
    "staff": "Staff mail",
    "takeover": "Staff replied",
    "all_clear": "All-clear",
    "approve": "Approved",
    "edit": "Edited",
    "reject": "Rejected",
    "cancel": "Cancelled",
    "retry": "Sent through",
    "escalate": "To staff",
    "reply": "Written",
    "human_owned": "Wrote again",
    "no_answer": "No answer found",
    "needs_person": "Needs a person",
    "suggest": "Draft suggested",
    "ungrounded": "Failed its checks",
    "unauthenticated": "Unverified sender",
    "send_refused": "Reply not sent",
    "send_unknown": "Possibly sent",
    "rated_unhelpful": "Rated not helpful",
    "void": "Did not run",
}
_AUDIT_LABELS = {
    "approve": "Approve a draft or an action",
    "edit": "Edit a draft and send it",
    "reject": "Reject a draft or an action",
    "take": "Stop the agent replying in a thread",
    "release": "Let the agent reply in a thread again",
    "cancel": "Cancel a thread's drafts",
    "threads reply": "Reply to a customer",
    "threads note": "Add a note",
    "threads assign": "Assign a thread",
    "threads close": "Close a thread",
    "threads snooze": "Snooze a thread",
    "threads reopen": "Reopen a thread",
    "threads look ups": "Look up a customer",
    "threads action checks": "Check an action",
    "threads staff actions": "Run an action",
    "threads staff actions seen": "Read how an action ended",
    "threads draft": "Tell the agent what to write",
    "threads summary": "Summarise a thread",
    "emails translation": "Translate an email",
    "threads tags": "Change a thread's tags",
    "bulk close": "Close several threads",
    "bulk assign": "Assign several threads",
    "bulk tags": "Tag several threads",
    "bulk reply": "Reply to several customers",
    "inbox close": "Close several threads",
    "inbox assign": "Assign several threads",
    "inbox tag": "Tag several threads",
    "inbox reply": "Reply to several customers",
    "emails retry": "Send an email through",
    "emails rerun": "Try an email again",
    "emails check": "Check a reply",
    "reports quality check": "Check a sampled reply",
    "emails case": "Save a test case",
    "emails case remove": "Remove a test case",
    "gaps try": "Try a gap again",
    "threads tags add": "Add a tag",
    "threads tags remove": "Remove a tag",
    **{
        f"{page}topics {verb}": f"{verb.capitalize()} a topic"
        for page in ("", "reports ")
        for verb in ("rename", "merge", "archive", "restore")
    },
    "answers": "Edit a saved answer",
    "answers new": "Save an answer",
    "answers remove": "Remove a saved answer",
    "suggestions accept": "Save a suggested answer",
    "suggestions dismiss": "Dismiss a suggested answer",
    "automation incidents": "Open an incident",
    "automation incidents update": "Change an incident",
    "automation incidents extend": "Extend an incident",
    "automation incidents resolve": "Resolve an incident",
    "automation incidents retry": "Try an all-clear again",
    "automation incidents suggestions dismiss": "Dismiss a suggested incident",
    "incidents": "Open an incident",
    "incidents update": "Change an incident",
    "incidents resolve": "Resolve an incident",
    "incidents retry": "Try an all-clear again",
    "documents sync": "Sync the sources",
    "admin settings": "Change settings",
    "admin settings set": "Change a setting",
    "admin settings reset": "Reset a setting",
    "admin settings remove": "Remove a rule or a procedure",
    "admin settings undo": "Undo a change of settings",
    "admin settings history undo": "Undo a change of settings",
    "admin settings publish": "Publish the settings again",
    "admin automation": "Save a rule or a procedure",
    "admin previews": "Preview a change",
    "admin settings preview": "Preview a change",
    "admin automation preview": "Preview a change",
    "admin previews stop": "Stop a preview",
    "admin previews save": "Save a previewed change",
    "automation try": "Try an email",
    "try": "Try an email",
    "admin mode": "Choose every department's mode",
    "admin people": "Add a colleague",
    "admin people invite": "Send an invitation again",
    "admin people role": "Change a colleague's role",
    "admin people remove": "Remove a colleague",
    "admin pause": "Pause replies",
    "admin resume": "Resume replies",
    "admin rollback": "Go back to a release",
    "admin export": "Export a customer",
    "admin erase": "Erase a customer",
    "users add": "Add a user, or change their role",
    "users remove": "Remove a user",
    "tokens add": "Add a token",
    "tokens remove": "Remove a token",
    "auth sign out": "Sign out",
}
_RESOLUTIONS = {
    "confirmed": "Resolved by the agent, as the customer confirmed",
    "assumed": "Assumed resolved: the customer has not written again",
    "not_helped": "The agent's answer did not help",
    "by_staff": "Dealt with by staff",
    "abandoned": "Abandoned: the customer did not answer",
    "open": "Not known yet",
}
# A direction override can make `fdp.exe` read as `exe.pdf`. Other direction marks are allowed, because they are normal
# in Hebrew and Arabic.
_UNSAFE_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202d\u202e\ud800-\udfff]")


def replace_unsafe_characters(text: str) -> str:
    """Replaces control characters and direction overrides, which could disguise a customer's text."""
    return _UNSAFE_CHARACTERS.sub("\N{REPLACEMENT CHARACTER}", text)


def printable(value: object) -> object:
    """Jinja's `finalize` hook, which sees every printed value before it is escaped. None prints as nothing."""
    if isinstance(value, str) and not hasattr(value, "__html__"):
        return replace_unsafe_characters(value)
    return "" if value is None else value


def code_spans(message: str) -> Markup:
    """Marks up the `backticked` parts of a message as code. It may quote a customer, so it is escaped first."""
    return Markup(re.sub(r"`(.+?)`", r"<code>\1</code>", str(escape(replace_unsafe_characters(message)))))


def label(word: str | None) -> str:
    """Returns the display name of an outcome, a reason, a status or a step."""
    word = word or "unfinished"
    return _LABELS.get(word) or word.replace("_", " ").capitalize()


def role_name(role: str) -> str:
    """Returns a role's display name. The pages call only the AI "the agent", so the role `agent` is shown as Staff."""
    return "Staff" if role == "agent" else role.capitalize()


def explain_reason(reason: str) -> str:
    return Reason(reason).meaning


def explain_resolution(resolution: str) -> str:
    return _RESOLUTIONS[resolution]


def format_time(moment: datetime) -> str:
    """Formats a time in UTC. In the browser, `live.js` converts it to the reader's time zone."""
    at = moment.astimezone(UTC)
    return f"{at.day} {at:%b, %H:%M} UTC"


def parse_time(text: str) -> datetime:
    return datetime.fromisoformat(text)


def audit_label(did: str) -> str:
    """Describes an audit entry's action, command or route: `POST /threads/{thread_id}/note` is `Add a note`."""
    name = " ".join(re.sub(r"^[A-Z]+ (/api)?|\{\w+\}|[/-]", " ", did).split())
    return _AUDIT_LABELS.get(name) or name.capitalize()


def with_names(choices: dict[str, str], names: Iterable[str]) -> dict[str, str]:
    """Adds a choice for each name, labelled with the name itself."""
    return choices | {name: name for name in names}


FILTERS = {
    each.__name__: each
    for each in (
        with_names,
        audit_label,
        code_spans,
        label,
        role_name,
        explain_reason,
        explain_resolution,
        format_time,
        parse_time,
        format_duration,
        format_dollars,
        counted,
        labelled_fields,
        look_up_title,
        on_one_line,
    )
}
