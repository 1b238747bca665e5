"""The built-in rules for what needs a person, as data. `rules.py` applies them to one sentence at a time.

A sentence is in lower case, with single spaces and straight quotes. In a pattern, ` ~ ` stands for up to four
words. Every repeat is bounded, so matching takes linear time. A topic alone never matches: a pattern needs the
grammar of a request, a threat or a report, since policy questions use all the same nouns.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Rule:
    note: str
    plain: tuple[str, ...]
    """These count wherever they stand, unless denied: "I am not going to sue"."""
    actual: tuple[str, ...] = ()
    """These do not count in a supposition: "what if my account is hacked?"."""
    wishes: tuple[str, ...] = ()
    """Nor do these if the email also asks a question: "I want to cancel. How do I do that?"."""


def _any(words: str) -> str:
    """Alternatives, listed with a comma and a space between them."""
    return f"(?:{' '.join(words.split()).replace(', ', '|')})"


_SOFT = _any("please, kindly, just, also, now, then, simply, immediately, urgently, really, therefore, hereby, still")
_SOFTLY = rf"(?:(?:{_SOFT}|possibly|go ahead and|manually|permanently|fully|completely|either),? ){{0,3}}"
_I = rf"(?:i|we)(?:'d|'m|'re| would| am| are| do)? {_SOFTLY}"
_WANT = rf"{_I}(?:want|need|like|wish|prefer|have decided|demand|expect|require|insist on|request(?:ing)?)"
_TELLING = _any(
    rf"""please, pls, plz, kindly, {_WANT} (?:you|someone|your team) to, {_WANT} that you, go ahead and,
    (?:appreciate it|appreciate|grateful|great) if you (?:could|would|can), (?:asking|ask) (?:you to|that you),
    you (?:must|need to|have to)"""
)
_PLEASE = rf"{_TELLING},? {_SOFTLY}"
_COULD_YOU = rf"(?:can|could|would) (?:you|u|someone|somebody|your team)(?: be able to| mind)?,? {_SOFTLY}"
_ORDER = rf"(?:^|[:;] |- |\bso )(?:(?:hi|hello|hey|ok|yes|so|and)\b[^,]{{0,20}}, )?{_SOFTLY}"
_MINE = r"(?:my|our)"
_WE_WILL = r"(?:i|we)(?:'ll|'m|'re|'ve| will| shall| am| are| have| intend| plan| may| might| would)"

_HUMAN = _any(
    """human(?! resources), human being, person, manager, supervisor, representative, rep, agent, operator, someone,
    somebody, member of (?:staff|your team), employee, real people, humans"""
)
_A_HUMAN = (
    rf"(?:(?:an?|the|your|some|one of your) )?(?:(?:real|live|actual|human|support|sales|senior) ){{0,2}}{_HUMAN}"
)
_NOT_THEIRS = rf"(?! (?:in|on|from|at) {_MINE})"
_TALK = r"(?:speak|talk|chat|deal)(?:ing)? (?:directly )?(?:to|with)"
HUMAN = Rule(
    "The customer asks for a person.",
    plain=(
        rf"{_PLEASE}(?:call|phone|ring) (?:me|us)(?! by)",
        rf"(?:put|connect|transfer|pass|get|give) (?:me|us) (?:through |over |on |in touch )?(?:to |with )?{_A_HUMAN}",
        rf"(?:{_PLEASE}|{_COULD_YOU}|{_ORDER})(?:escalate|(?:forward|pass|hand) (?:this|it|my \w+) ~ to {_A_HUMAN})",
        r"(?:^|, )(?:a |an )?(?:real |live |actual )?(?:human|person|agent|operator),? (?:please|now)",
        r"(?:no more|stop(?: sending)?(?: me)?|tired of|sick of|enough(?: of| with)?|(?:do not|don't) want) "
        r"(?:\w+ ){0,4}(?:bots?|robots?|chatbots?|(?:automated|automatic|canned|ai) (?:repl|respons|answer)\w+)",
        r"mit einem (?:echten )?(?:menschen|mitarbeiter) (?:sprechen|reden)",
        r"parler (?:à|avec) (?:un humain|une (?:vraie )?personne|un conseiller|quelqu'un)",
        r"hablar con (?:un humano|una persona|un agente|alguien)",
    ),
    actual=(
        rf"(?:{_WANT} to|(?:can|could|may) (?:i|we)|let me|possible to|(?:i|we)(?:'d| would) rather|please|^) ?"
        rf"{_SOFTLY}{_TALK} {_A_HUMAN}{_NOT_THEIRS}",
        rf"{_WANT} an? (?:(?:real|live|actual) (?:person|human|agent)|human(?! resources)|(?:phone )?call ?back|phone call)",
        rf"(?:can|could|would|have|get|want|need|like) {_A_HUMAN} ~ (?:call|phone|ring|contact|get back to) (?:me|us)",
        r"(?:can|could|have|get) an? (?:(?:real|live|actual) (?:person|human)|human|person) ~ "
        r"(?:look|read|reply|respond|answer|review|help|handle|take)",
        rf"is there (?:{_A_HUMAN}|anyone) (?:there )?(?:i|we) (?:can|could) (?:speak|talk)",
        rf"(?:{_COULD_YOU}|{_ORDER})(?:(?:call|phone|ring) (?:me|us) (?:back|on|at|today|asap)|give (?:me|us) a call)",
        rf"{_COULD_YOU}(?:call|phone|ring) (?:me|us)",
    ),
)

_LAWYER = r"(?:lawyers?|attorneys?|solicitors?|(?:legal )?counsel|legal (?:team|department))"
_AUTHORITY = _any(
    """ombudsman, regulators?, attorney general, trading standards, better business bureau, bbb, ftc, ico, cnil, police,
    authorit(?:y|ies), consumer protection, information commissioner(?:'s)?"""
)
LEGAL = Rule(
    "It holds a legal threat or a legal notice.",
    plain=(
        rf"{_WE_WILL} (?!not |never )(?:\w+ ){{0,6}}(?:sue|suing)(?= you| your| for| if| unless|[.,!]|$)",
        r"(?:sue|suing) (?:you|your company)|(?:see|take|taking) (?:you|this|your company) (?:in|to) court",
        r"(?:take|taking|pursue|pursuing|start|starting|begin|consider|considering|initiate|initiating|face|facing"
        r"|commence|commencing|file|filing|filed|explore|exploring) (?:\w+ ){0,2}"
        r"(?:legal (?:action|proceedings|remedies|steps|options)|(?:law)?suit|litigation|court (?:action|proceedings))"
        r"(?! against (?:users|customers|people))",
        r"small claims|cease[ -]and[ -]desist|letter before (?:action|claim)|notice of (?:breach|dispute|claim)",
        rf"hear(?:ing)? from {_MINE} {_LAWYER}",
        rf"{_MINE} {_LAWYER} (?:will|is going to|are going to|shall) ~ (?:touch|contact\w*|writ\w+|fil\w+|pursu\w+)",
        rf"(?:instruct(?:ed|ing)?|retain(?:ed|ing)?|involv(?:e|ed|ing)|hir(?:e|ed|ing)) (?:{_MINE}|an?) {_LAWYER}",
        rf"(?:refer|hand|pass|forward|turn|go)\w* (?:this|it|the) (?:matter|dispute) ~ {_LAWYER}",
        rf"(?:or|otherwise|else|unless|if you (?:do not|don't)|if (?:this|it) (?:is not|isn't))\b.{{0,120}} "
        rf"(?:contact|call|get|go|goes|hand|pass|refer|speak|talk)\w* ~ (?:{_MINE}|an?) {_LAWYER}",
        rf"(?:report(?:ed|ing)? (?:you|this|it|your \w+)|complain(?:t|ts|ing|ed)?) ~ (?:to|with) ~ {_AUTHORITY}",
        rf"(?:{_WE_WILL}|i|we) (?!not |never )(?:\w+ ){{0,6}}"
        r"(?:fil|issu|initiat|start|rais|do|open|request)\w* a charge ?back",
        rf"{_WE_WILL} (?!not |never )(?:\w+ ){{0,6}}"
        r"disput(?:e|ed|ing) (?:the|this|these|that|it) ~ (?:bank|card|issuer|paypal)",
        r"(?:this|attached|enclosed) (?:\w+ )?(?:is|constitutes|serves as|find) ~ "
        r"(?:subpoena|court order|warrant|(?:dmca|takedown|legal|formal) (?:notice|demand|request))",
        rf"(?:infring\w+|violat\w+) (?:on |upon |of )?{_MINE} (?:\S+ )?(?:copyrights?|trademarks?|patents?|rights)",
        r"you(?:'re| are) in breach of",
        r"(?:i|we|our firm) (?:represent|act for) ~ (?:client|in (?:a|the) (?:matter|claim))",
        r"rechtliche schritte|anwalt (?:einschalten|übergeben)|porter plainte|mise en demeure|acciones legales",
    ),
)

_SECRET = r"(?:accounts?|workspace|passwords?|credentials|log ?ins?|e-?mail|(?:api )?keys?|tokens?|data|site|card)"
_BROKEN = r"(?:hacked|compromised|breached|hijacked|taken over|broken into|stolen|leaked|exposed|phished)"
_INTRUDER = r"(?:someone|somebody|a stranger|a hacker|an attacker|an intruder|an? (?:former|ex)[ -]\w+)"
_FLAW = _any("vulnerabilit(?:y|ies), security (?:hole|flaw|bug|issue), xss, csrf, ssrf, idor, sql injection, exploit")
SECURITY = Rule(
    "It reports a security incident.",
    plain=(rf"(?:check|know|sure|tell|see|wonder\w*) if {_MINE} {_SECRET} (?:was|has been|got) {_BROKEN}",),
    actual=(
        rf"{_SECRET}(?:'s)? (?:(?:was|were|has|have|had|got|may|might|must|been|just|seems|appears|to|being|possibly|"
        rf"probably|accidentally) ){{1,4}}{_BROKEN}(?! (?:to|via|through|in|over) (?:the |your )?api)",
        rf"{_MINE} (?:\w+ )?{_SECRET}(?:'s| is| are)? (?:hacked|compromised|hijacked)",
        rf"^(?:\w+\W{{1,2}})?account {_BROKEN}",
        r"(?:i|we)(?:'ve| have| was| were| got)(?: just)?(?: been)? (?:hacked|phished|breached|compromised)",
        rf"{_INTRUDER} (?:else )?(?:(?:has|have|is|was|had|may|might|just|been|keeps|still|seems to) ){{0,3}}"
        r"(?:hacked|broke|broken|stole|stolen|hijacked|taken over|took over|impersonating|gained access|"
        rf"(?:(?:logged|signed|logging|signing|got|gotten) ?in(?: ?to)?|accessed|accessing|using|used) (?:{_MINE}|as me)|"
        rf"changed (?:{_MINE}|the) (?:\w+ )?(?:password|e-?mail))",
        rf"(?:found|discovered|identified|noticed|(?:like|want|writing|need) to (?:report|disclose)|reporting) ~ {_FLAW}",
        r"(?:noticed?|see|seeing|saw|found|got|had|detected|there (?:is|are|was|were|has been)|there's) ~ "
        r"(?:unauthori[sz]ed|suspicious|fraudulent|unknown|unfamiliar|strange) "
        r"(?:access|log-?ins?|sign-?ins?|activity|charges?|transactions?|sessions?|devices?)",
        r"(?:log-?ins?|sign-?ins?|sessions?|password (?:reset|change)|devices?)\b.{0,80} "
        r"(?:(?:wasn't|was not|isn't|weren't) (?:me|mine|us)|(?:didn't|did not|don't|do not|never) "
        r"(?:recogni[sz]e|request(?:ed)?|authori[sz]e))",
        r"(?:i|we) (?:can |could |am |are )?(?:see|saw|seeing|access|received) ~ "
        r"(?:another|other|someone else's|a different) (?:customer|compan|client|organi[sz]ation)\S* (?:\w+ )?"
        r"(?:data|projects?|files?|invoices?|details|accounts?|documents?)",
        r"(?:got|received|getting|clicked) ~ phishing|(?:e-?mail|message|site) ~ (?:pretending|claiming) to be",
        rf"(?:leaked|exposed|committed|published) {_MINE} (?:\w+ )?(?:keys?|tokens?|passwords?|credentials)",
        r"(?:wurde|ist) gehackt|gehackt (?:wurde|worden)|été piraté|(?:sido|fue|han) hackead[oa]",
    ),
)

_ERASE = r"(?:delete|erase|remove|wipe|purge|destroy|forget)"
_MY_DATA = (
    rf"(?:(?:all |any )?(?:of )?{_MINE} (?:\w+ and (?:all )?(?:my )?)?(?:personal )?(?:data|information|details)"
    r"|(?:all|any|every\w*|the) ~ (?:you (?:hold|have|store|keep) (?:on|about)|about|relating to|concerning) me)"
)
_RIGHT = (
    r"(?:right (?:to|of) (?:be forgotten|erasure|access|deletion|object|\w+ portability)|(?:gdpr|ccpa|data) rights)"
)
PRIVACY = Rule(
    "It is a privacy request, which may have a legal deadline.",
    plain=(
        rf"(?:{_PLEASE}|{_ORDER}){_ERASE} {_MY_DATA}",
        rf"(?<!do )(?<!can )(?:{_I}|^|writing to |{_WANT} to )(?:exercis|invok)\w+ "
        rf"{_MINE} (?:{_RIGHT}|rights? under)",
        r"(?:this is|this as|consider this|(?:am|are|'m) (?:making|submitting|filing)|hereby \w+) ~ "
        r"(?:(?:subject access|data access|erasure|deletion|gdpr|ccpa) request|dsar|request (?:under|for erasure))",
        rf"(?:under|pursuant to|per) .{{0,60}}(?:gdpr|ccpa|cpra|article \d\d|data protection act).{{0,40}} "
        rf"(?:{_I}(?:request(?:ing)?|demand|require)|{_PLEASE}(?:{_ERASE}|send|provide))",
        rf"(?:{_ORDER}|{_PLEASE})(?:do not|don't|stop) (?:sell|shar|process)\w* (?:or \w+ )?{_MY_DATA}",
        rf"{_I}withdraw(?:ing)? (?:my )?consent|{_I}object to ~ processing",
        r"löschen sie (?:bitte )?(?:alle )?meine (?:\w+ )?daten|supprime[rz] (?:toutes )?mes données",
        r"(?:eliminen|borren) (?:todos )?mis datos",
    ),
    actual=(
        rf"{_COULD_YOU}{_ERASE} {_MY_DATA}",
        rf"(?:{_PLEASE}|{_COULD_YOU}|{_ORDER})(?:send|provide|give|disclose) ~ (?:copy of )?{_MY_DATA}",
        rf"{_I}(?:request(?:ing)?|demand) ~ (?:copy|erasure|deletion|removal) of {_MY_DATA}",
    ),
    wishes=(rf"{_WANT} (?:a copy of {_MY_DATA}|{_MY_DATA} ~ (?:deleted|erased|removed|wiped)|to be forgotten)",),
)

_CHANGE = _any(
    """refund, reimburse, credit, cancel, close, delete, remove, terminate, deactivate, reactivate, reinstate, restore,
    recover, reopen, unlock, unblock, unfreeze, unsuspend, reset, disable, turn off, change, update, correct, amend,
    switch, move, transfer, merge, upgrade, downgrade, extend, pause, suspend, renew, waive, reverse, void, reissue,
    re-issue, resend, re-send, unsubscribe, rename, revoke, replace, expedite, reschedule, apply, add, undo"""
)
_CHANGED = _any(
    """refunded, reimbursed, credited, cancell?ed, closed, deleted, removed, restored, unlocked, reset, changed,
    updated, corrected, transferred, merged, reversed, reissued, waived, extended, reactivated"""
)
# "Update me" and "correct me" ask for words, and "add that" or "apply to" may be either.
_NOT_A_CHANGE = r"(?!(?:update|correct) (?:me|us)\b|add that|apply to)"
_THING = r"(?:my|our|me|us|this|that|it|them|the|these|those|both|all|one|everything|\W?\d\S{0,20})"
_DO = _any(
    rf"""{_NOT_A_CHANGE}{_CHANGE}(?:ing)? (?:{_THING}|order|invoice|account|subscription|ownership|user),
    (?:issue|process|give|send|arrange) ~ (?:refund|credit)(?! polic| card| terms| info| rule),
    (?:give|send|pay) ~ money back, make ~ (?:owner|admin), stop (?:charging|billing) (?:me|us|{_MINE}),
    (?:send|issue|email) ~ (?:new|corrected|revised|updated) invoice, take (?:me|us) off"""
)
ACTION = Rule(
    "It asks for an action, and the agent can only read.",
    plain=(
        rf"{_PLEASE}(?:{_DO}|(?:refund|cancel|unsubscribe)(?: asap| now| immediately| today)?(?:[.!]|$))",
        rf"{_I}(?:demand|insist on|hereby request) ~ (?:refund|money back)",
        r"(?:consider|treat|accept|this is) (?:this |it )?(?:as )?(?:my|our) "
        r"(?:\w+ )?(?:notice (?:of|to) (?:cancel|terminat)\w+|cancellation)",
        r"bitte (?:kündigen|erstatten|löschen|stornieren) sie|hiermit kündige",
        r"(?:veuillez|merci de|merci d') ?(?:annuler|résilier|(?:me )?rembourser|supprimer)",
        r"por favor,? (?:cancelen?|reembolsen?|eliminen?)",
    ),
    actual=(rf"{_COULD_YOU}{_DO}",),
    wishes=(
        # A bare order counts here because a customer's own list of steps reads the same.
        rf"{_ORDER}{_DO}",
        rf"{_WANT} (?:to (?:get|have|request) )?(?:an?|{_MINE}|the) (?:\w+ )?(?:refund(?! polic)|money back)",
        rf"{_WANT} to (?:cancel|close|terminate|delete) (?:{_MINE}|the|this) (?:\w+ ){{0,2}}"
        r"(?:account|subscription|plan|order|contract|membership|workspace)",
        rf"{_WANT} (?:{_MINE}|the|this|that|it|them) ~ {_CHANGED}",
        r"^(?:refund|cancel|unsubscribe),? please|^unsubscribe\W{0,3}$",
    ),
)

# The first match names the rule, so the graver ones come first.
RULES = (LEGAL, SECURITY, PRIVACY, HUMAN, ACTION)

DENIAL = (
    r"(?<!if )(?:\bnot|n't|\bnever|\bno need to|\bno (?:plans?|intention) (?:to|of)|\bwithout)"
    r"(?: (?:want|need|going|plan|planning|trying|threatening|asking|think|believe|that)(?: to)?)?(?: my| our)? $"
)
"""Matches the words just before a match."""
SUPPOSITION = (
    r"\b(?:if(?! (?:you|possible|so|not|that|necessary|needed)\b)|in case|in the event|suppose|supposing|whether|"
    r"hypothetically|what happens|ever|prevent|protect\w*|how (?:do|can|would|should|will) (?:i|we|you))\b"
)
"""Matches anywhere before a match in its sentence."""
CONDITION = (
    r"\b(?:if|when|once|after|should) (?:i|we) (?:ever |later )?(?:cancel|leave|sign|decide|buy|upgrade|switch|were)\b"
)
"""Matches anywhere after one."""
QUESTION = (
    r"(?:^|[,:;-] |\b(?:and|but|so) )(?:how|what(?! do you need)|where|which|when|who|is|are|am|do|does|"
    r"(?:can|could|will|would|should|may) (?:i|we|it|that|the|my|our))\b[^?]{0,300}\?"
    r"|\bhow (?:do|can|would|should|to)\b|\b(?:know|tell (?:me|us)|explain|wonder\w*) (?:how|whether|if|what|where)\b"
)
SMALL_PRINT = (
    r"\bintended (?:recipient|addressee|solely|only for)|\breceived? this (?:\S+ ){0,2}(?:in error|by mistake)"
    r"|\b(?:strictly )?prohibited and\b|\bstrictly prohibited|\bnotify the sender"
)
"""A sentence of a corporate footer, which tells its reader to delete things on pain of legal action."""
