# `sam build` runs one of these for each function, from the project's root. It needs uv and python3.12.

PACKAGE = python3.12 infra/package.py "$(ARTIFACTS_DIR)"
# The knowledge folder whose tools.py ships with draft, and whose actions.py ships with act.
REPLYDESK_KB ?= kb

build-IntakeFunction:
	$(PACKAGE) chat

build-RetrieveFunction:
	$(PACKAGE) search

build-PublishFunction:
	$(PACKAGE) publish --admin

build-ConsoleFunction:
	$(PACKAGE) console --admin

build-DraftFunction:
	$(PACKAGE) chat --code "$(REPLYDESK_KB)/tools.py"

build-ActFunction:
	$(PACKAGE) actions --code "$(REPLYDESK_KB)/actions.py"

build-SendFunction build-EscalateFunction:
	$(PACKAGE) base

build-ReconcileFunction build-ProjectorFunction build-DatabaseSetupFunction:
	$(PACKAGE) database
