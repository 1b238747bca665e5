"""Cost and speed: `make bench`, or `make bench PARTS="peer cold"`. The figures are in docs/figures.md."""

import importlib
import sys

from tests.support.offline import stay_offline

PARTS = {
    "peer": "tests.bench.speed.per_email",
    "cold": "tests.bench.speed.cold",
    "memory": "tests.bench.speed.memory",
    "search": "tests.bench.search",
    "local": "tests.bench.speed.local",
    "aws": "tests.bench.speed.aws_cost",
    "tokens": "tests.bench.speed.tokens",
}

stay_offline()
if unknown := set(sys.argv[1:]) - set(PARTS):
    sys.exit(f"No part {unknown.pop()!r}. Choose from: {' '.join(PARTS)}")
for part in sys.argv[1:] or PARTS:
    print(f"\n== {part}", flush=True)
    importlib.import_module(PARTS[part]).main()
