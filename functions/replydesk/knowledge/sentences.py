"""Where sentences end, for documents, drafts and mail alike."""

import sentencex


def sentences(text: str) -> list[str]:
    """Joining them gives the text back: each keeps the space after it, and an empty line is a piece of its own.

    A single line break ends nothing, since prose is often wrapped. The abbreviations are English; the full stops are
    those of every script.
    """
    return list(sentencex.segment("en", text))
