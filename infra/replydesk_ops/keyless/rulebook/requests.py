"""Hand-over rules for requests that keyless mode cannot fulfil: for a human, for a privacy right, or for an action."""

from replydesk_ops.keyless.rulebook.grammar import (
    COMMAND,
    COULD_YOU,
    FILLER,
    MINE,
    PLEASE,
    WANT,
    WE,
    WordingRule,
    any_in_list,
)

_HUMAN = any_in_list(
    """human(?! resources), human being, person, manager, supervisor, representative, rep, agent, operator, someone,
    somebody, member of (?:staff|your (?:team|staff)), employee, real people, humans, colleague of yours,
    who(?:m)?ever is in charge"""
)
_A_HUMAN = (
    rf"(?:(?:an?|the|your|some|one of your) )?(?:(?:real|live|actual|human|support|sales|senior) ){{0,2}}{_HUMAN}"
)
_REAL = r"an? (?:(?:real|live|actual) (?:person|human|agent|employee)|human(?! resources)|member of (?:your )?staff)"
_NOT_THEIRS = rf"(?! (?:in|on|from|at) {MINE})"
_TALK = r"(?:(?:speak|talk|chat|deal)(?:ing)? (?:directly )?(?:to|with)|discuss (?:this|it|that) with)"
HUMAN = WordingRule(
    "The customer asks for a person.",
    always=(
        rf"{PLEASE}(?:call|phone|ring) (?:me|us)(?! by)",
        rf"(?:put|connect|transfer|pass|get|give) (?:me|us) (?:through |over |on |in touch )?(?:to |with )?{_A_HUMAN}",
        rf"(?:{PLEASE}|{COULD_YOU}|{COMMAND})(?:escalate|(?:forward|pass|hand) (?:this|it|my \w+) ~ to {_A_HUMAN})",
        r"(?:^|, )(?:a |an )?(?:real |live |actual )?(?:human|person|agent|operator),? (?:please|now)",
        r"(?:no more|stop(?: sending)?(?: me)?|tired of|sick of|enough(?: of| with)?|(?:do not|don't) want) "
        r"(?:\w+ ){0,4}(?:bots?|robots?|chatbots?|(?:automated|automatic|canned|ai) (?:repl|respons|answer)\w+)",
        # Every reply invites the customer to "ask for a person", so even the shortest such request must match.
        r"^(?:please,? )?(?:an? )?(?:real |live |actual )?(?:human|human being|person)(?:,? thanks)?\W{0,3}$",
        rf"(?:{WANT}|ask(?:ing)? for|(?:can|could|may) (?:i|we) (?:please )?(?:have|get)) "
        r"an? (?:person|human)(?=[.,!?]|$| please| now| instead| to (?:help|look|answer|reply|read|call))",
        r"mit einem (?:echten )?(?:menschen|mitarbeiter) (?:sprechen|reden)",
        r"parler (?:à|avec) (?:un humain|une (?:vraie )?personne|un conseiller|quelqu'un)",
        r"hablar con (?:un humano|una persona|un agente|alguien)",
        r"falar com (?:um humano|uma pessoa|um atendente|alguém)|parlare con (?:un operatore|una persona|qualcuno)",
        r"(?:your|these|the) (?:automat\w+|canned|bot's) \w+ (?:is|are|do|does)(?:n't| not) help\w*",
    ),
    unless_hypothetical=(
        rf"(?:{WANT} to|(?:can|could|may) (?:i|we)|let me|possible to|(?:i|we)(?:'d| would) rather|please|^) ?"
        rf"{FILLER}{_TALK} {_A_HUMAN}{_NOT_THEIRS}",
        rf"{WANT} an? (?:(?:real|live|actual) (?:person|human|agent)|human(?! resources))",
        rf"{WANT} an? (?:(?:phone )?call ?back|phone call)",
        rf"(?:{PLEASE}|{COULD_YOU}|{COMMAND}|{WANT} |{WE}rather )(?:\w+ ){{0,4}}(?:from|by|have|get|let|ask) {_REAL}",
        rf"(?:can|could|would|have|get|want|need|like) {_A_HUMAN} ~ (?:call|phone|ring|contact|get back to) (?:me|us)",
        rf"(?:can|could|would) {_REAL} ~ (?:look|read|reply|respond|answer|review|help|handle|take|write|get|pick)",
        rf"is there (?:{_A_HUMAN}|anyone) (?:there )?(?:i|we) (?:can|could) (?:speak|talk)",
        rf"(?:{COULD_YOU}|{COMMAND})(?:(?:call|phone|ring) (?:me|us) (?:back|on|at|today|asap)|give (?:me|us) a call)",
        rf"(?:{COULD_YOU}|{PLEASE})(?:(?:have|get|ask) ~ )?(?:call|phone|telephone|ring) (?:me|us)(?! by)",
        rf"get {_A_HUMAN} on the (?:phone|line)|who (?:can|do|should) (?:i|we) (?:actually |really )(?:talk|speak) to",
        rf"(?:can|could|would) {_A_HUMAN} (?:else )?(?:please )?(?:take a )?look (?:at|into) (?:this|it|{MINE})",
        rf"(?:(?:can|could) (?:we|i|you)|{WANT} to|{PLEASE}) ?(?:set up|schedule|arrange|book|(?:hop|jump|get) on) "
        r"an? (?:\w+ )?call",
        rf"(?:reach|get hold of|get through to) {_REAL}|{WANT} {_A_HUMAN} instead",
        r"(?:is this|are you|am i (?:talking|speaking|writing) (?:to|with)) an? (?:bot|robot|machine|ai|real person)",
    ),
    unless_question=(
        _REAL,
        r"(?:call|phone|ring) me(?: back)?(?: on| at|[.!,]|$)|not an? (?:bot|robot|machine|script)",
    ),
)

_ERASE = r"(?:delete|erase|remove|wipe|purge|destroy|forget)"
_MY_DATA = (
    rf"(?:(?:all |any )?(?:of )?{MINE} (?:\w+ and (?:all )?(?:my )?)?(?:personal )?(?:data|information|details)"
    r"|(?:all|any|every\w*|the) ~ (?:you (?:hold|have|store|keep) (?:on|about)|about|relating to|concerning) me)"
)
_RIGHT = (
    r"(?:right (?:to|of) (?:be forgotten|erasure|access|deletion|object|\w+ portability)|(?:gdpr|ccpa|data) rights)"
)
PRIVACY = WordingRule(
    "It is a privacy request, which may have a legal deadline.",
    always=(
        rf"(?:{PLEASE}|{COMMAND}){_ERASE} {_MY_DATA}",
        rf"(?:{WE}|^|writing to |{WANT} to )(?:exercis|invok)\w+ "
        rf"{MINE} (?:{_RIGHT}|rights? under)",
        r"(?:this is|this as|consider this|(?:am|are|'m) (?:making|submitting|filing)|hereby \w+) ~ "
        r"(?:(?:subject access|data access|erasure|deletion|gdpr|ccpa) request|dsar|request (?:under|for erasure))",
        rf"(?:under|pursuant to|per) .{{0,60}}(?:gdpr|ccpa|cpra|article \d\d|data protection act).{{0,40}} "
        rf"(?:{WE}(?:request(?:ing)?|demand|require)|{PLEASE}(?:{_ERASE}|send|provide))",
        rf"(?:{COMMAND}|{PLEASE})(?:do not|don't|stop) (?:sell|shar|process)\w* (?:or \w+ )?{_MY_DATA}",
        rf"{WE}withdraw(?:ing)? (?:my )?consent|{WE}object to ~ processing",
        r"löschen sie (?:bitte )?(?:alle )?meine (?:\w+ )?daten|supprime[rz] (?:toutes )?mes données",
        r"(?:eliminen|borren) (?:todos )?mis datos",
        r"what (?:personal )?(?:data|information) (?:do )?you (?:hold|have) (?:on|about) me",
        rf"(?:under|pursuant to) (?:the )?(?:uk )?(?:gdpr|ccpa|cpra).{{0,40}} {WANT} (?:a copy of )?{_MY_DATA}",
        rf"(?:no longer|don't|do not) want you (?:to )?(?:keep|hold|stor|process|us)\w* {_MY_DATA}",
        rf"(?:{PLEASE}|{COMMAND})stop (?:e-?mailing|contacting|writing to|spamming) (?:me|us)",
    ),
    unless_hypothetical=(
        rf"{COULD_YOU}{_ERASE} {_MY_DATA}",
        rf"(?:{PLEASE}|{COULD_YOU}|{COMMAND})(?:send|provide|give|disclose) ~ (?:copy of )?{_MY_DATA}",
        rf"{WE}(?:request(?:ing)?|demand) ~ (?:copy|erasure|deletion|removal) of {_MY_DATA}",
        rf"{WANT} to (?:know|see|receive) ~ (?:data|information) ~ (?:collected|hold) (?:on|about) me",
    ),
    unless_question=(
        rf"{WANT} (?:a copy of {_MY_DATA}|{_MY_DATA} ~ (?:deleted|erased|removed|wiped)|to be forgotten)",
        r"(?:data|information|records|everything) ~ (?:hold|have|collected|store|keep)\w* (?:on|about) me",
        rf"{_RIGHT}|(?:subject access|erasure|deletion) request|dsar|{_ERASE} me from",
    ),
)

_CHANGE = any_in_list(
    """refund, reimburse, credit, cancel, close, delete, remove, terminate, deactivate, reactivate, reinstate, restore,
    recover, reopen, unlock, unblock, unfreeze, unsuspend, reset, disable, turn off, change, update, correct, amend,
    switch, move, transfer, merge, upgrade, downgrade, extend, pause, suspend, renew, waive, reverse, void, reissue,
    re-issue, resend, re-send, unsubscribe, rename, revoke, replace, expedite, reschedule, apply, add, undo,
    block, freeze, lock, ban, enable, activate, assign, reassign, increase, lift, erase, wipe, purge, convert, migrate,
    roll back, shut down, take down, turn on, swap, combine, revert, retrieve, undelete, redo, redirect"""
)
_CHANGED = any_in_list(
    """refunded, reimbursed, credited, cancell?ed, closed, deleted, removed, restored, unlocked, reset, changed,
    updated, corrected, transferred, merged, reversed, reissued, waived, extended, reactivated, moved,
    switched, returned, disabled, revoked, reinstated, taken down"""
)
# "Update me" and "correct me" only ask for information, and "add that" and "apply to" are ambiguous.
_NOT_A_CHANGE = r"(?!(?:update|correct) (?:me|us)\b|add that|apply to)"
_THING = r"(?:my|our|me|us|his|her|him|their|this|that|it|them|the|these|those|both|all|one|everything|\W?\d\S{0,20})"
_ABOUT_IT = any_in_list(
    "polic, card, terms, info, rule, window, period, condition, time, deadline, process, option, detail"
)
# In "can you change the plan at any time?", "you" means anyone, so it is a question and not a request.
_IN_GENERAL = (
    r"(?!(?:(?! (?:my|our|me|us|please)\b)[^\d]){0,80}"
    r"\b(?:at any time|any ?time|mid-\w+|or only|or is (?:it|that)|of an account|in general)\b)"
)
_DO = any_in_list(
    rf"""{_NOT_A_CHANGE}{_CHANGE}(?:ing)? (?:{_THING}|order|invoice|account|subscription|ownership|user),
    (?:issue|process|give|send|arrange) ~ (?:refund|credit|replacement)(?! {_ABOUT_IT}),
    end {MINE} (?:\w+ )?(?:subscription|plan|contract|membership), (?:put|make|set) (?:it|this|that) right,
    (?:don't|do not) (?:bill|charge|renew) (?:me|us|{MINE}), (?:ship|deliver|send) (?:it|them) to ~ instead,
    (?:send|email) (?:me|us) (?:a copy of )?{MINE} (?:\w+ )?(?:invoice|receipt)s?,
    process (?:it|this|that), (?:proceed )?with the (?:cancellation|refund|upgrade|downgrade|deletion),
    (?:give|send|pay) ~ money back, make ~ (?:owner|admin|administrator|manager),
    stop (?:charging|billing) (?:me|us|{MINE}),
    (?:send|issue|email) ~ (?:new|corrected|revised|updated) invoice, (?:take|turn|switch) ~ (?:off|away|down),
    (?:give|grant) (?:me|us|him|her|them) ~ (?:access|rights), (?:put|bring|get) (?:it|them|(?:{MINE}|the) \w+) back,
    (?:return|repay) ~ (?:money|payment), fix (?:{MINE}|the|this) (?:invoice|bill|charge)"""
)
ACTION = WordingRule(
    "It asks for an action, and the agent can only read.",
    always=(
        rf"{PLEASE}(?:{_DO}|(?:refund|cancel|unsubscribe)(?: asap| now| immediately| today)?(?:[.,!]|$))",
        rf"{WE}(?:demand|insist on|hereby request) ~ (?:refund|money back)",
        r"(?:consider|treat|accept|this is) (?:this |it )?(?:as )?(?:my|our) "
        r"(?:\w+ )?(?:notice (?:of|to) (?:cancel|terminat)\w+|cancellation)",
        r"bitte (?:kündigen|erstatten|löschen|stornieren) sie|hiermit kündige",
        r"(?:veuillez|merci de|merci d') ?(?:annuler|résilier|(?:me )?rembourser|supprimer)",
        r"por favor,? (?:cancelen?|reembolsen?|eliminen?)",
        rf"(?:i|we)(?:'d| would) be grateful if {MINE} (?:\w+ ){{1,2}}(?:could|can) be {_CHANGED}",
    ),
    unless_hypothetical=(
        rf"{COULD_YOU}(?:(?=\S+ {MINE})|{_IN_GENERAL}){_DO}",
        rf"(?:{PLEASE}|{COULD_YOU})(?:look|check|investigate|find) ~ and {_DO}",
        r"^(?:do you )?mind (?:cancell?|refund|clos|delet|chang|updat)ing (?:my|our)",
    ),
    unless_question=(
        # A bare imperative is in this weakest group, because a customer's own list of steps looks the same.
        rf"{COMMAND}{_DO}",
        rf"{WANT} (?:to (?:get|have|request) )?(?:an?|{MINE}|the) (?:\w+ )?(?:refund(?! polic)|money back)",
        rf"{WANT} to (?:cancel|close|terminate|delete) (?:{MINE}|the|this) (?:\w+ ){{0,2}}"
        r"(?:account|subscription|plan|order|contract|membership|workspace)",
        rf"(?:{WANT}|^need|^want)(?! to (?:know|see|find|reset)) ~ {_CHANGED}",
        rf"{WE}appreciate an? (?:\w+ )?refund",
        r"ich (?:möchte|will) ~ (?:kündigen|stornieren|geld zurück)|quiero (?:cancelar|un reembolso|darme de baja)",
        r"je (?:souhaite|veux|voudrais) (?:résilier|annuler|être remboursée?|un remboursement)",
        rf"{WANT} (?:that|it|this|the \w+|\W\d\S{{0,9}}) back",
        r"^(?:refund|cancel|unsubscribe),? please|^unsubscribe\W{0,3}$",
    ),
)
