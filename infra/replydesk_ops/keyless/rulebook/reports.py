"""Hand-over rules for mail that reports something serious: a legal threat, a security incident or abuse."""

from replydesk_ops.keyless.rulebook.grammar import (
    MINE,
    WANT,
    WE_WILL,
    WordingRule,
    any_in_list,
)

_LAWYER = r"(?:lawyers?|attorneys?|solicitors?|(?:legal )?counsel|legal (?:team|department))"
_AUTHORITY = any_in_list(
    """ombudsman, regulators?, attorney general, trading standards, better business bureau, bbb, ftc, ico, cnil, police,
    authorit(?:y|ies), consumer protection, information commissioner(?:'s)?"""
)
LEGAL = WordingRule(
    "It holds a legal threat or a legal notice.",
    always=(
        rf"{WE_WILL} (?!not |never )(?:\w+ ){{0,6}}(?:sue|suing)(?= you| your| for| if| unless|[.,!]|$)",
        r"(?:sue|suing) (?:you|your company)",
        r"(?:see|take|taking) (?:you|this|your company) (?:in|to) ~ court",
        r"(?:take|taking|pursue|pursuing|start|starting|begin|consider|considering|initiate|initiating|face|facing"
        r"|commence|commencing|file|filing|filed|explore|exploring) (?:\w+ ){0,2}"
        r"(?:legal (?:action|proceedings|remedies|steps|options)|(?:law)?suit|litigation|court (?:action|proceedings))"
        r"(?! against (?:users|customers|people))",
        r"small claims|cease[ -]and[ -]desist|letter before (?:action|claim)|notice of (?:breach|dispute|claim)",
        rf"hear(?:ing)? from {MINE} {_LAWYER}",
        rf"{MINE} {_LAWYER} (?:will|is going to|are going to|shall) ~ (?:touch|contact\w*|writ\w+|fil\w+|pursu\w+)",
        rf"(?:instruct(?:ed|ing)?|retain(?:ed|ing)?|involv(?:e|ed|ing)|hir(?:e|ed|ing)) (?:{MINE}|an?) {_LAWYER}",
        rf"(?:refer|hand|pass|forward|turn|go)\w* (?:this|it|the) (?:matter|dispute) ~ {_LAWYER}",
        rf"(?:or|otherwise|else|unless|if you (?:do not|don't)|if (?:this|it) (?:is not|isn't))\b.{{0,120}} "
        rf"(?:contact|call|get|go|goes|hand|pass|refer|speak|talk)\w* ~ (?:{MINE}|an?) {_LAWYER}",
        rf"(?:report(?:ed|ing)? (?:you|this|it|your \w+)|complain(?:t|ts|ing|ed)?) ~ (?:to|with) ~ {_AUTHORITY}",
        rf"(?:{WE_WILL}|i|we) (?!not |never )(?:\w+ ){{0,6}}"
        r"(?:fil|issu|initiat|start|rais|do|open|request)\w* a charge ?back",
        rf"{WE_WILL} (?!not |never )(?:\w+ ){{0,6}}"
        r"disput(?:e|ed|ing) (?:the|this|these|that|it) ~ (?:bank|card|issuer|paypal)",
        r"(?:this|attached|enclosed) (?:\w+ )?(?:is|constitutes|serves as|find) ~ "
        r"(?:subpoena|court order|warrant|(?:dmca|takedown|legal|formal) (?:notice|demand|request))",
        rf"(?:infring\w+|violat\w+) (?:on |upon |of )?{MINE} (?:\S+ )?(?:copyrights?|trademarks?|patents?|rights)",
        r"you(?:'re| are) in breach of",
        r"(?:i|we|firm) (?:represents?|acts? (?:for|on behalf of))\b.{0,100} (?:client|matter|claim|dispute|estate)",
        r"(?:we|i|firm) (?:are|am|ha(?:ve|s) been) (?:instructed|retained) by",
        r"(?:^|please )take notice|hereby (?:notified|put on notice)",
        r"(?:seek|apply for|obtain|claim|pursue)\w* (?:an? )?(?:injunction|injunctive relief|damages|court order)",
        r"(?:litigation|legal) hold (?:notice|letter)|(?:required|demand that you|request that you) (?:to )?preserve",
        r"reserves? (?:all )?(?:of )?(?:my|our|its|their) (?:legal )?rights|(?:pre-action|demand) letter",
        r"(?:i am|i'm|this is) (?:an? )?(?:detective|police officer|special agent|investigator with)",
        r"(?:prepared|ready|going|forced|have|choice but) to (?:go to court|take (?:this|it|matters) ~ legally)",
        rf"(?:passed|forwarded|sent|handed|shown) (?:your|this|the|these) ~ to {MINE} (?:lawyer|attorney|solicitor)s?"
        r"(?! (?:for|to) (?:review|sign))",
        rf"{MINE} {_LAWYER} ~ (?:advised|says?|told|believes?)\b.{{0,60}} (?:violat\w+|illegal|unlawful|in breach)",
        rf"(?:contact|call|ask|go|tell)\w* (?:to )?{MINE} (?:bank|card \w+) (?:to|and) (?:reverse|dispute|charge)",
        r"rechtliche schritte|anwalt (?:einschalten|übergeben)|porter plainte|mise en demeure|acciones legales",
    ),
    unless_question=(
        rf"{MINE} (?:\w+ )?{_LAWYER}|our client's|without prejudice|legal (?:action|advice|proceedings)",
        any_in_list("unlawful(?:ly)?, defamat\\w+, negligence, lawsuit, tribunal, ombudsman, the regulator, subpoena"),
        r"(?:this|it) charged back|a chargeback",
    ),
)

_ASSET = r"(?:accounts?|workspace|passwords?|credentials|log ?ins?|e-?mail|(?:api )?keys?|tokens?|data|site|card)"
_COMPROMISED = r"(?:hacked|compromised|breached|hijacked|taken over|broken into|stolen|leaked|exposed|phished)"
_INTRUDER = r"(?:someone|somebody|a stranger|a hacker|an attacker|an intruder|(?:an?|our|my) (?:former|ex)[ -]\w+)"
_VULNERABILITY = any_in_list(
    "vulnerabilit(?:y|ies), security (?:hole|flaw|bug|issue), xss, csrf, ssrf, idor, sql injection, exploit"
)
_SEEING = any_in_list("see, saw, seeing, got, getting, received, shows, showed, showing, open, opened, read, logged")
_SAW = rf"(?:^|(?:i|we|and|it|that) )(?:\S{{1,12}} ){{0,2}}{_SEEING}"
_STRANGER = r"(?:another|other|some other|an? (?:\w+ )?different) (?:customer|compan(?:y|ie)|organi[sz]ation|tenant)s?"
_RECORDS = any_in_list(
    """data, projects?, files?, invoices?, details, accounts?, documents?, records?, spreadsheets?, messages?,
    e-?mails?, information, dashboard, orders?, attachments?, address(?:es)?, names?"""
)
SECURITY = WordingRule(
    "It reports a security incident.",
    always=(rf"(?:check|know|sure|tell|see|wonder\w*) if {MINE} {_ASSET} (?:was|has been|got) {_COMPROMISED}",),
    unless_hypothetical=(
        rf"{_ASSET}(?<!\bmy card)(?:'s)? (?:(?:was|were|has|have|had|got|may|might|must|been|just|seems|"
        r"appears|to|being|possibly|probably|accidentally) ){1,4}"
        rf"{_COMPROMISED}(?! (?:to|via|through|in|over) (?:the |your )?api)",
        rf"{MINE} (?:\w+ )?{_ASSET}(?:'s| is| are)? (?:hacked|compromised|hijacked)",
        rf"^(?:\w+\W{{1,2}})?account {_COMPROMISED}",
        r"(?:i|we)(?:'ve| have| was| were| got)(?: just)?(?: been)? (?:hacked|phished|breached|compromised)",
        rf"{_INTRUDER} (?:else )?(?:(?:has|have|is|was|had|may|might|just|been|keeps|still|seems to) ){{0,3}}"
        r"(?:hacked|broke|broken|stole|stolen|hijacked|taken over|took over|impersonating|gained access|"
        rf"(?:(?:logged|signed|logging|signing|got|gotten) ?in(?: ?to)?|access(?:ed|ing)) (?:{MINE}|as me)|"
        rf"(?:using|used|in|inside) {MINE} (?:\w+ )?(?:{_ASSET}|name|identity)|still has access and|"
        rf"changed (?:{MINE}|the) (?:\w+ )?(?:password|e-?mail))",
        rf"(?:found|discovered|identified|noticed|reporting) ~ {_VULNERABILITY}",
        rf"{WANT} to (?:report|disclose) ~ {_VULNERABILITY}",
        r"(?:noticed?|see|seeing|saw|found|got|had|detected|there (?:is|are|was|were|has been)|there's) ~ "
        r"(?:unauthori[sz]ed|suspicious|fraudulent|unknown|unfamiliar|strange) "
        r"(?:access|log-?ins?|sign-?ins?|activity|charges?|transactions?|sessions?|devices?)",
        r"(?:log-?ins?|sign-?ins?|sessions?|password (?:reset|change)|devices?|(?:was|were|been) changed)\b.{0,80} "
        r"(?:(?:wasn't|was not|isn't|weren't) (?:me|mine|us)|(?:didn't|did not|don't|do not|never) "
        r"(?:recogni[sz]e|request(?:ed)?|authori[sz]e|ask(?:ed)? for))",
        r"(?:orders?|charges?|purchases?|payments?|transactions?)\b.{0,50} (?:that |which )(?:i|we) "
        r"(?:didn't|did not|don't|do not|never) (?:placed?|ma[kd]e|recogni[sz]e|authori[sz]ed?)",
        rf"{_SAW} ~ (?:{_STRANGER}(?:'s|s'|')|some(?:one|body) else's|a stranger's) (?:\w+ )?{_RECORDS}",
        rf"{_SAW} ~ {_RECORDS} ~ (?:from|of|for|belong\w* to) (?:{_STRANGER}|some(?:one|body) else)",
        rf"(?:{MINE}|the) (?:private|confidential) \w+ (?:is|are) ~ (?:public|publicly|on google|to (?:any|every)one)",
        r"(?:laptop|phone|computer|device) (?:was|got|has been) stolen|(?:hit by|infected with) (?:ransom|mal)ware",
        r"(?:got|received|getting|clicked) ~ phishing|(?:e-?mail|message|site) ~ (?:pretending|claiming) to be",
        rf"(?:leaked|exposed|committed|published|(?:accidentally|mistakenly) (?:pushed|posted|shared)) {MINE} "
        r"(?:\w+ )?(?:keys?|tokens?|passwords?|credentials)",
        r"(?:wurde|ist) gehackt|gehackt (?:wurde|worden)|été piraté|(?:sido|fue|han) hackead[oa]",
        r"(?:password|e-?mail|admin|owner|deleted)\b.{0,80} "
        r"(?:(?:i|we) (?:never|didn't|did not) (?:change|do|make|add)d?"
        r" (?:it|this|that|them)|(?:none of us|nobody here|no one here) (?:did|made|changed|added))",
        r"(?:admin|user|member|owner|device)s? (?:that |who |whom )?(?:we|i|nobody|none of us) (?:\S{1,6} )?"
        r"(?:knows?|recogni[sz]es?)(?=[.,!]| and| has| in|$)",
        r"(?:lets?|allows?|able to) ~ (?:any|other|another) (?:user|customer|account)(?:'s|s')",
    ),
    unless_question=(
        any_in_list(
            """hacked, hacker, compromised, (?:data|security) (?:breach|leak|incident), vulnerability, phishing,
            intruder, fraud(?:ulent)?, unauthori[sz]ed (?:access|log-?in|charge)s?, identity theft, ransom"""
        ),
    ),
)

SAFETY = WordingRule(
    "It reports abuse, or a risk to someone's safety.",
    always=(r"(?:kill|hurt|harm)(?:ing)? myself|end my life|(?:i am|i'm|feel|feeling) suicidal",),
    unless_hypothetical=(
        r"(?:harass|stalk|threaten|bully|bulli|blackmail|impersonat|dox+)(?:s|es|ed|ing) (?:me|us|my|our)",
        r"(?:i|we|is|are)(?:'m|'re|'ve| am| are| have)? (?:being|been) (?:harassed|stalked|threatened|bullied|doxx?ed)",
        r"(?:post|publish|shar|leak)(?:ed|ing|s) ~ (?:my (?:home address|private \w+)|(?:intimate|nude) \w+)",
        r"(?:sending|sent|posting|posted|getting|receiving|received) ~ (?:threats|(?:threatening|abusive|hateful) \w+)",
        r"caught fire|burst into flames|(?:gave me|got) an electric shock|(?:burn(?:ed|t)|injured|scalded) (?:me|my)",
        r"(?:fear|afraid|scared|worried) for (?:my|our|his|her|their) (?:life|safety)",
        r"(?:is|are) using ~ to (?:harass|scam|defraud|stalk|threaten|(?:spread|distribute|host) (?:malware|illegal))",
        rf"(?:{WANT} to|writing to) report ~ (?:abuse|harassment|illegal|fraud|scam)",
    ),
)
