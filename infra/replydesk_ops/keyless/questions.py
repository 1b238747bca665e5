"""Extracts the questions from a customer's emails, so that each can be searched for separately.

Searching with the whole email works badly: background text drowns out the question, and the longer of two questions
dominates. Apart from the question mark, the rules only know English. If they find no question, the whole email is used.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from replydesk.domain.context import Turn
from replydesk.knowledge.words import stems
from replydesk_ops.keyless.email_body import body_sentences

MAX_QUESTIONS = 5
"""The most questions that are searched for separately."""

_GIST_WORDS = 150
_CONTEXT_WORDS = 45

_REPLY_PREFIX = re.compile(r"^(?:\s*(?:re|fwd?|aw|wg|sv|tr)\s*(?:\[\d+\])?\s*:)+", re.IGNORECASE)
_CONNECTIVE = (
    r"(?:(?:and|also|but|so|oh|ok|okay|btw|separately|second(?:ly)?|first(?:ly)?|finally|thanks|great)\b[, ]+)*"
)
_VERB = r"(?:is|are|was|were|do|does|did|can|could|will|would|should|may|has|have)"
# How a question starts, for one with no question mark: "how do", "can I".
_QUESTION_OPENING = re.compile(
    rf"{_CONNECTIVE}(?:how (?:{_VERB}|long|much|many|often|soon|to)|(?:what|when|where|which|who|why)(?:'?s| {_VERB})"
    rf"|what (?:time|happens)|(?:is|are|do|does|can|could|will|would|should) (?:i|we|you|your|there|my|the))\b",
    re.IGNORECASE,
)
# The place before a second question in one sentence: ", and is there".
_SECOND_QUESTION = re.compile(
    rf",? (?=and (?:also )?(?:how|what|when|where|which|who|why|{_VERB} (?:i|we|you|there))\b)", re.IGNORECASE
)
# The start of an indirect question: "I would like to know whether".
_INDIRECT = re.compile(
    r"\b(?:(?:like|want|wanted|need|love|curious) to (?:know|ask|check|find out|understand)|wonder(?:ing|ed)?"
    r"|tell (?:me|us)|let (?:me|us) know|(?:please|you) (?:explain|confirm|clarify|advise)|asks),? "
    r"(?=(?:if|whether|how|what|when|where|which|who|why|about|your|the)\b)"
    r"(?!if (?:you (?:need|require|have any \w*\s?questions)|there(?: is|'s) anything))",
    re.IGNORECASE,
)
# Words before a question that add nothing to it: "Also, one quick question: ".
_PREAMBLE = re.compile(
    rf"^{_CONNECTIVE}(?:(?:\w+ ){{0,4}}(?:question|thing|query)(?: \w+){{0,2}} ?[:,–—-] ?)?{_CONNECTIVE}", re.IGNORECASE
)
_APOLOGY = re.compile(r"^(?:sorry|apologies|hope)\b[\w' ]{0,40}, (?:but )?", re.IGNORECASE)
_SMALL_TALK = re.compile(
    r"(?:do you mind|how are (?:you|things)(?: doing| all| today)*|how(?:'s| is) it going)\W*$"
    r"|(?:(?:i )?hope (?:you|this|all)|(?:many )?thank(?:s| you)|sorry)(?: (?!but|how|what)[\w']+){0,6}[.!]*$",
    re.IGNORECASE,
)
# Words that depend on an earlier sentence, such as "it" or "what about".
_REFERS_BACK = re.compile(
    r"^(?:and|but|or|so)\b|\b(?:what|how) about\b|\b(?:it|that|this|they|them|those|these|one|then|same|instead)\b",
    re.IGNORECASE,
)
# The stems of words that say nothing about a question's topic.
_FILLER = frozenset(
    stems(
        """advice advise another anybody anything appreciate ask assist chance check clarify confirm correct else
        enquiry explain get go happen hear help idea information inquiry know let look make much need news next now ok
        okay one option possible query question quick right sense somebody someone soon still suggestion support sure
        tell thing think thought true understand update urgent way wrong"""
    )
)
_GENERIC_SUBJECT_WORDS = frozenset(stems("case contact customer email issue mail message problem request subject test"))


class Question(NamedTuple):
    text: str
    context: str = ""
    """Text that the question may refer to: the subject and the preceding sentences or, in a follow-up, the thread."""
    is_explicit: bool = True
    """False if the email has no explicit question. `text` is then everything that the email says."""

    @property
    def with_context(self) -> str:
        """The question with its context in front."""
        return f"{self.context} {self.text}".strip()


class Enquiry(NamedTuple):
    """What the customer's unanswered emails ask."""

    questions: tuple[Question, ...]
    gist: str
    """The subjects and bodies, without greetings, signatures or small talk, and cut to a maximum length."""


def topic_words(text: str) -> set[str]:
    """Return the stems of the words that carry a topic. There are none in "Can you help?" or "Quick question"."""
    return set(stems(text)) - _FILLER


def read_enquiry(unanswered: Sequence[Turn], history: Sequence[Turn] = ()) -> Enquiry:
    """Find the questions in the unanswered emails, in order and without repeats."""
    questions: dict[str, Question] = {}
    gists = []
    for index, turn in enumerate(unanswered):
        earlier = [each for each in (*history, *unanswered[:index]) if each.author == "customer"]
        sentences = body_sentences(turn.text)
        subject = _subject(turn, earlier, sentences)
        for question in _questions(subject, sentences, _thread_topic(earlier)):
            questions.setdefault(question.text.casefold(), question)
        gists.append(gist(subject, sentences))
    # A short thank-you or reminder needs no answer of its own when there is also a real question.
    kept = [each for each in questions.values() if each.is_explicit or len(topic_words(each.text)) > 2]
    asked = tuple(kept or questions.values())
    return Enquiry(asked, _truncate(" ".join(gists), _GIST_WORDS) or " ".join(each.text for each in asked))


def gist(subject: str, sentences: Sequence[str]) -> str:
    """Join the subject and the sentences, without small talk, and cut the result to a maximum length."""
    said = " ".join(sentence for sentence in sentences if not _SMALL_TALK.match(sentence))
    return _truncate(said if _strip_reply_prefix(subject) in said else f"{_title(subject)} {said}", _GIST_WORDS)


def _subject(turn: Turn, earlier: Sequence[Turn], sentences: Sequence[str]) -> str:
    """Return the subject if it is part of this email's question, and otherwise "".

    A reply's subject describes the old topic, so it is dropped if an earlier email had it, or if it has a "Re:" and the
    body has a topic.
    """
    subject = _strip_reply_prefix(turn.subject)
    inherited = subject in {_strip_reply_prefix(each.subject) for each in earlier}
    return "" if inherited or (_REPLY_PREFIX.match(turn.subject) and topic_words(" ".join(sentences))) else subject


def _strip_reply_prefix(subject: str) -> str:
    return " ".join(_REPLY_PREFIX.sub("", subject[:300]).split())


def _thread_topic(earlier: Sequence[Turn]) -> str:
    """Summarise the customer's last two emails. One is not enough, because it may itself be a bare follow-up."""
    first = earlier[0] if earlier else None
    said = [
        gist(_strip_reply_prefix(turn.subject) if turn is first else "", body_sentences(turn.text))
        for turn in earlier[-2:]
    ]
    return _truncate(" ".join(said), _CONTEXT_WORDS)


def _questions(subject: str, sentences: Sequence[str], thread: str) -> list[Question]:
    """Find the questions in one email.

    If there is no specific one, fall back to a question in the subject, then to a vague question with the sentences
    before it, and then to the whole text.
    """
    title = _title(subject)
    found: list[Question] = []
    vague: list[Question] = []
    statements: list[str] = []
    for sentence in (clause for each in sentences if not _SMALL_TALK.match(each) for clause in _split_questions(each)):
        if not _is_question(sentence):
            statements.append(sentence)
        elif topic_words(sentence):
            refers_back = _REFERS_BACK.search(sentence)
            before = [thread if refers_back or len(topic_words(sentence)) < 2 else "", title, *statements[-2:]]
            before += [each.text for each in found[-1:] if refers_back]
            found.append(Question(_as_direct_question(sentence), _truncate(" ".join(before), _CONTEXT_WORDS)))
        else:
            # A vague question needs the sentences before it: "I forgot my password. What should I do?"
            vague.append(
                Question(
                    " ".join([*statements[-2:], sentence]), title or thread, bool(topic_words(" ".join(statements)))
                )
            )
    if found:
        return found
    if title and _is_question(subject):
        return [Question(_as_direct_question(subject), _truncate(" ".join(statements), _CONTEXT_WORDS))]
    if vague and (topic_words(vague[-1].text) or not statements):
        return vague[-1:]
    whole = gist("", statements)
    if not topic_words(whole) and title:
        return [Question(subject, is_explicit=False)]
    return (
        [Question(whole, title or (thread if _REFERS_BACK.search(whole) else ""), is_explicit=False)] if whole else []
    )


def _split_questions(sentence: str) -> list[str]:
    """Split a sentence that asks two questions, such as "What does it cost, and is there a trial?"."""
    first, *rest = _SECOND_QUESTION.split(sentence)
    return [first, *(f"{clause.rstrip('?')}?" for clause in rest)] if _QUESTION_OPENING.match(first) else [sentence]


def _is_question(sentence: str) -> bool:
    marked = sentence.rstrip("!\"') ").endswith(("?", "？", "؟"))
    return marked or bool(_QUESTION_OPENING.match(sentence) or _INDIRECT.search(sentence))


def _as_direct_question(sentence: str) -> str:
    """Rewrite a question in direct form, without "One more thing:" or "I was wondering", and with a question mark."""
    if (indirect := _INDIRECT.search(sentence)) and len(topic_words(sentence[: indirect.start()])) < 2:
        sentence = re.sub(r"^(?:if|whether|about) ", "", sentence[indirect.end() :])
    sentence = _PREAMBLE.sub("", _APOLOGY.sub("", sentence)) or sentence
    return sentence.rstrip(".!?？؟ ") + "?"


def _title(subject: str) -> str:
    """Return the subject as a sentence, or "" if it has no topic, like "Support request 2"."""
    subject = _strip_reply_prefix(subject)
    if all(word.isdigit() for word in topic_words(subject) - _GENERIC_SUBJECT_WORDS):
        return ""
    return subject if subject.endswith((".", "?", "!")) else f"{subject}."


def _truncate(text: str, limit: int) -> str:
    """Cut the text to `limit` words by dropping the middle, because the point is usually at the start or the end."""
    words = text.split()
    kept = words if len(words) <= limit else words[: limit // 3] + words[-(limit - limit // 3) :]
    return " ".join(kept)[: limit * 12]
