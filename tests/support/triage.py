"""Scripts part of the fake model's triage."""

from tests.support import simple_model
from tests.support.model_wire import Says


def triage_says(harness, **fields):
    """From now on, triage gives these fields, and the fake model's usual answer for the rest."""

    def answer(request):
        [(name, usual)] = simple_model.answer(request).calls
        return Says(calls=((name, usual | fields),))

    harness.models.always("triage", answer)
