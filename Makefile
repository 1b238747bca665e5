# Needs only Python 3.11+ and make. Everything else is installed into .venv, at the pinned versions.

PYTHON ?= python3
BIN := .venv/bin
PINS := infra/requirements/dev.txt
READY := .venv/.ready

.PHONY: install demo soak bench docs test test-slow lint format pin

install: $(READY)

$(READY): pyproject.toml $(PINS)
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "replydesk needs Python 3.11 or later. Try: make PYTHON=python3.12")'
	test -x $(BIN)/uv || { $(PYTHON) -m venv .venv && $(BIN)/pip install --quiet uv; }
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --requirement $(PINS) --editable .
	@touch $@

demo: $(READY)
	@$(BIN)/replydesk demo

test: $(READY)
	$(BIN)/pytest --numprocesses 2 --maxschedchunk 8 -m "not slow"

# SAM CLI and Lambda's runtime client, on Lambda's Python: from PATH, pyenv or conda-forge, or else uv fetches one.
SAM := .venv/sam
$(SAM)/.ready: infra/requirements/sam.txt | $(READY)
	python=$$(python3.12 -c 'import sys; print(sys.executable)' 2>/dev/null || pyenv prefix 3.12 2>/dev/null || \
		{ micromamba create -qy -p "$$PWD/$(SAM)-python" -c conda-forge python=3.12 >&2 && echo $(SAM)-python; } || echo 3.12); \
	$(BIN)/uv venv --quiet --clear --python "$$python" $(SAM)
	$(BIN)/uv pip install --quiet --python $(SAM) --requirement $<
	@touch $@

test-slow: $(READY) $(SAM)/.ready
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m slow

SCHEDULES ?= 5000
SEED ?= 0
soak: $(READY)
	$(BIN)/python -m tests.simulation.soak $(SCHEDULES) $(SEED)

# The peer gets an environment of its own, so that the tests never see it.
BENCH := .venv/bench
PARTS ?=
bench: $(READY)
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(BENCH)
	$(BIN)/uv pip install --quiet --python $(BENCH) --compile-bytecode --constraints $(PINS) --group speed-peer --editable .
	$(BENCH)/bin/python -m tests.bench.speed $(PARTS)

docs: $(READY)
	$(BIN)/python -m tests.support.reference

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/cfn-lint template.yaml

format: $(READY)
	$(BIN)/ruff check --fix --quiet .
	$(BIN)/ruff format --quiet .

pin: $(READY)
	$(BIN)/uv pip compile --quiet pyproject.toml --group dev --universal --python-version 3.11 --no-header --no-annotate --output-file $(PINS)
	$(BIN)/uv pip compile --quiet --group sam --universal --python-version 3.12 --no-header --no-annotate --output-file infra/requirements/sam.txt
	for group in actions base chat console database search publish; do \
		$(BIN)/uv pip compile --quiet --group $$group --constraints $(PINS) --excludes infra/requirements/excluded.txt \
			--python-version 3.12 --python-platform x86_64-manylinux_2_34 --only-binary :all: \
			--no-header --no-annotate --output-file infra/requirements/$$group.txt || exit; \
	done
