"""Plays many schedules: `python -m tests.simulation.soak [COUNT] [FIRST_SEED]`. A COUNT of 1 prints its trace."""

import multiprocessing
import os
import sys
import time
from collections import Counter

from tests.simulation.schedules import open_theatre
from tests.support.offline import stay_offline

_CHUNK = 100


def play(seeds):
    with open_theatre() as theatre:
        return [theatre.play(seed) for seed in seeds]


def main(count=2000, first=0):
    started, seeds = time.monotonic(), range(first, first + count)
    chunks = [seeds[start : start + _CHUNK] for start in range(0, count, _CHUNK)]
    played, failed, calls, endings = 0, [], 0, Counter()
    with multiprocessing.get_context("spawn").Pool(min(len(chunks), os.cpu_count() or 1), maxtasksperchild=1) as pool:
        for results in pool.imap_unordered(play, chunks):
            for result in results:
                played, calls, endings = played + 1, calls + result.calls, endings + result.endings
                failed += [result.name] * bool(result.broken)
                if result.broken or count == 1:
                    print(result.report() if result.broken else result.story, end="\n\n")
            print(f"{played} of {count} schedules, {len(failed)} failed", flush=True)
    for ending, times in endings.most_common():
        print(f"{times:6}  {ending}")
    print(f"{endings.total()} emails and {calls} AWS calls in {time.monotonic() - started:.0f} s")
    return f"Broken in: {', '.join(failed)}. Play one again with `make soak SCHEDULES=1 SEED=N`." if failed else None


if __name__ == "__main__":
    stay_offline()
    sys.exit(main(*map(int, sys.argv[1:])))
