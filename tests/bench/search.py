"""How a search's CPU time grows with the number of passages, without the embedder: python -m tests.bench.search

The corpus is synthetic. Words follow Zipf's law and vectors lie in clusters, as those of real text do.
"""

import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

from replydesk.domain.context import Passage
from replydesk.domain.settings import Settings
from replydesk.knowledge import index, search
from replydesk.knowledge.embedder import Embedder
from tests.support.companies import turn

SIZES = (5_000, 50_000)
DEPARTMENTS = ("billing", "sales", "shared", "support")
DIMENSION = 384
QUERIES = 200
SAVED_ANSWERS = 50
random = np.random.default_rng(0)
TOPICS = random.standard_normal((500, DIMENSION))


def text(words):
    # The hundred commonest words of a language are the stop words, which are never indexed.
    ranks = np.exp(random.uniform(np.log(100), np.log(50_000), words)).astype(int)
    return " ".join(f"w{rank}" for rank in ranks)


def vectors(count):
    return (random.choice(TOPICS, count) + random.standard_normal((count, DIMENSION))).astype(np.float32)


class Instant(Embedder):
    def _embed(self, texts):
        return vectors(len(texts)).tolist()


def build(folder, size):
    passages = [Passage(document=f"{DEPARTMENTS[row % 4]}/{row // 40}.md", text=text(80)) for row in range(size)]
    passages[-SAVED_ANSWERS:] = [Passage(document=f"answers/{n:x}", text=text(40)) for n in range(SAVED_ANSWERS)]
    index.write(folder, passages, vectors(size), "instant")


def searcher(folder, scope):
    return search.Searcher(folder, Settings(search=scope), Instant())


def milliseconds(searchers):
    """The median CPU milliseconds of a search by each searcher. They take turns, so a busy moment slows all alike."""
    times = [[] for _ in searchers]
    for _ in range(QUERIES):
        mail = [turn(f"{text(15)}. {text(8)}?", subject=text(3))]
        for each, spent in zip(searchers, times, strict=True):
            start = time.process_time()
            assert len(each.find(mail, department="billing")) >= 5  # Five passages, and the nearest saved answer.
            spent.append(time.process_time() - start)
    return [1000 * statistics.median(spent) for spent in times]


def main():
    with tempfile.TemporaryDirectory() as work:
        folders = [Path(work, str(size)) for size in SIZES]
        for folder, size in zip(folders, SIZES, strict=True):
            build(folder, size)
        for scope in ("all", "department"):
            small, large = milliseconds([searcher(folder, scope) for folder in folders])
            print(f'search = "{scope}": {small:.1f} ms at 5,000, {large:.1f} ms at 50,000: {large / small:.2f}x')


if __name__ == "__main__":
    main()
