"""How an email ends, and why. The values are public: scripts and subscribers match on them."""

from enum import StrEnum


class Outcome(StrEnum):
    REPLIED = "replied"
    ESCALATED = "escalated"
    REVIEW = "review"
    MERGED = "merged"
    CLOSED = "closed"
    IGNORED = "ignored"
    QUARANTINED = "quarantined"
    DUPLICATE = "duplicate"
    STAFF = "staff"


class Reason(StrEnum):
    """Why an email ended as it did: a stable word for programs, with `meaning` as the sentence that staff read."""

    meaning: str

    def __new__(cls, word: str, meaning: str = "") -> "Reason":
        reason = str.__new__(cls, word)
        reason._value_ = word
        reason.meaning = meaning
        return reason

    ANSWERED = "answered", "The documents answered it."
    ASKED = "asked", "The agent asked the customer a question back."
    INCIDENT = "incident", "The customer was given the message of an open incident."
    APPROVED = "approved", "A person approved the reply."
    OVERTAKEN = "overtaken", "The customer wrote again, and the later email covers this one."
    THANKS = "thanks", "A plain thank-you."
    DUPLICATE = "duplicate", "The same email arrived before."

    REPLY_CAP = "reply_cap", "The agent has sent all the replies that it may in this thread."
    HUMAN_OWNED = "human_owned", "A person owns this thread."
    NO_ANSWER = "no_answer", "The documents do not answer it."
    PARTLY_ANSWERED = "partly_answered", "The agent answered part of it, and said that a person has the rest."
    CHASING = "chasing", "It follows up on another thread, which staff own."
    UNGROUNDED = "ungrounded", "The draft failed its checks against the sources."
    NEEDS_PERSON = "needs_person", "This kind of mail needs a person."
    RULE = "rule", "One of your rules hands this kind of mail to a person."
    RATED_UNHELPFUL = "rated_unhelpful", "The customer rated the agent's reply as not helpful."
    OUT_OF_BUDGET = "out_of_budget", "The model ran out of turns, tool calls or time."
    MODEL_ERROR = "model_error", "The model was down, slow or made no sense."
    LOOK_UP_FAILED = "look_up_failed", "The customer's records could not be read from a connected service."
    UNAUTHENTICATED = "unauthenticated", "The sender could not be verified. Check before you answer."
    NO_ADDRESS = "no_address", "There is no address that a reply could go to."
    NO_TEXT = "no_text", "The email has no text to answer; see its attachments."
    UNREADABLE = "unreadable", "The email could not be read; see the original."
    THIRD_PARTY = "third_party", "Someone wrote into another customer's thread."
    ONLY_COPIED = "only_copied", "It is written to someone else, and we are only in Cc."
    FORWARDED = "forwarded", "A colleague forwarded it. Reply goes to them, so write to the customer afresh."
    UNKNOWN_THREAD = "unknown_thread", "It answers a mail of ours that is not on record."
    TOO_MANY_EMAILS = "too_many_emails", "More emails are unanswered than one reply should cover."
    RATE_LIMIT = "rate_limit", "A limit on automatic replies was reached."
    SUPPRESSED = "suppressed", "Mail to this address bounced or drew a complaint."
    PAUSED = "paused", "Automatic replies are paused."
    SEND_REFUSED = "send_refused", "SES refused the reply, so the customer has none."
    SEND_UNKNOWN = "send_unknown", "It is not known whether the reply left."
    REPLY_BOUNCED = "reply_bounced", "Our reply could not be delivered, so the customer has none."
    NO_RELEASE = "no_release", "No knowledge has been published yet."
    CANCELLED = "cancelled", "A person cancelled the agent's work on this thread."
    FAULT = "fault", "A step kept failing."

    SUGGEST = "suggest", "This department answers by hand, with a suggested draft."
    REVIEW = "review", "A draft waits for a person's approval."
    REJECTED = "rejected", "A reviewer rejected the draft."
    INCIDENT_OVER = "incident_over", "The draft gives the message of an incident that has since been resolved."
    REVIEW_TIMEOUT = "review_timeout", "Nobody reviewed the draft in time."

    ACTION_REVIEW = "action_review", "A proposed action waits for a person's approval."
    CONFIRMING = "confirming", "The customer was asked to confirm a proposed action."
    ACTION_UNKNOWN = "action_unknown", "An action may or may not have happened. Check before you answer."
    ACTION_LIMIT = "action_limit", "A daily limit on an action was reached, so it did not run."
    ACTION_CHANGED = "action_changed", "The deployed action is not the one that was proposed, so it did not run."
    ACTION_REPEATED = "action_repeated", "Somebody else ran the same action meanwhile, so this one did not run."
    ACTION_DONE = "action_done", "An action that a person ran is done. The customer has not been told."
    ACTION_NOT_DONE = "action_not_done", "An action that a person ran changed nothing."

    SPAM = "spam", "SES judged it to be spam."
    VIRUS = "virus", "SES found a virus."
    BOUNCE = "bounce", "A delivery report."
    AUTO_REPLY = "auto-reply", "An automatic reply, such as an out-of-office note."
    FEEDBACK = "feedback", "An abuse or feedback report."
    LIST = "list", "Mail from a list or a bulk sender."
    NO_REPLY = "no-reply", "The sender takes no replies."
    OWN_MAIL = "own_mail", "Our own mail came back in."

    TAKEOVER = "takeover", "A staff member answered the customer."
    ALL_CLEAR = "all_clear", "The customer was told that an incident is over."
    COMMAND = "command", "A staff member acted on a draft."
    NOT_UNDERSTOOD = "not_understood", "A staff member's mail held no command that could be used."
    NOT_STAFF = "not_staff", "Someone who is not staff answered a review request."
