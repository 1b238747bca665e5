"""Runs many schedules at a low priority: `python -m tests.simulation.soak [COUNT] [FIRST_SEED] [--workers N]`.

It goes on after a schedule that fails, and lists them all at the end. With a COUNT of 1, it also prints the trace.
"""

import argparse
import gc
import multiprocessing
import os
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache
from multiprocessing.util import Finalize
from traceback import format_exc

from tests.simulation.schedules import Result, open_simulator, scenario_of
from tests.support.harness import Crash
from tests.support.offline import stay_offline

_PROGRESS_EVERY = 100


@cache
def _simulator():
    """Return this worker process's simulator, which stays open until the process exits."""
    exits = ExitStack()
    Finalize(exits, exits.close, exitpriority=0)
    gc.set_threshold(50_000)
    return exits.enter_context(open_simulator())


def play(seed):
    started = time.process_time()
    try:
        result = _simulator().run_seed(seed)
    except (Exception, Crash):  # noqa: BLE001 - one schedule's failure must not end the others
        result = Result(f"{seed} ({scenario_of(seed)})", [format_exc()])
    return result, time.process_time() - started


def main(count, first, workers):
    with ProcessPoolExecutor(min(workers, count), multiprocessing.get_context("spawn")) as pool:
        return report(pool.map(play, range(first, first + count)), count)


def report(results, count):
    """Print progress and totals. Return a message that names every schedule that failed, or None if none did."""
    failed, calls, cpu, outcomes, actions, situations = [], 0, 0, Counter(), Counter(), Counter()
    for played, (result, seconds) in enumerate(results, 1):
        calls, cpu = calls + result.calls, cpu + seconds
        outcomes.update(result.outcomes)
        actions.update(result.actions)
        situations.update(result.situations.keys())
        if count == 1:
            print(result.trace)
        if result.broken:
            failed.append(result.name)
            print(f"Schedule {result.name} broke:", *dict.fromkeys(result.broken), sep="\n  ", flush=True)
        if played % _PROGRESS_EVERY == 0 or played == count:
            print(f"{played} of {count} schedules, {len(failed)} failed, {cpu:.0f} CPU s", flush=True)
    tables = {"Emails that ended": outcomes, "Actions, by approval": actions, "Schedules in which": situations}
    for title, counts in tables.items():
        print(f"\n{title}:", *(f"{times:6}  {what}" for what, times in sorted(counts.items())), sep="\n")
    print(f"\n{outcomes.total()} emails and {calls} AWS calls, at {cpu / count:.2f} CPU s a schedule")
    return f"Broken in: {', '.join(failed)}. Play one again with `make soak SCHEDULES=1 SEED=N`." if failed else None


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int, nargs="?", default=5000)
    parser.add_argument("first", type=int, nargs="?", default=0)
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    stay_offline()
    os.nice(5)
    sys.exit(main(**vars(parser.parse_args())))
