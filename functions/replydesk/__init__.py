"""Everything that runs in Lambda. All of it is internal."""

import gc
import os

if "AWS_LAMBDA_FUNCTION_NAME" in os.environ:
    # A cold start makes many objects and little garbage, and by default Python would search them all several times.
    gc.set_threshold(10_000)
    # Imported after Pydantic, this would also load a model of every AWS event.
    import aws_lambda_powertools.utilities.batch  # noqa: F401
