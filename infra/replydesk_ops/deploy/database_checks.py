"""The check of `replydesk doctor` on the database behind search and reports."""

from datetime import timedelta
from functools import partial
from itertools import islice

from replydesk.domain.errors import DatabaseUnavailable
from replydesk.readmodel import schema
from replydesk.readmodel.progress import FILL, stored_walk
from replydesk.readmodel.projector import THREAD, out_of_date
from replydesk.store.database_schema import DatabaseSchema
from replydesk_ops.deploy.findings import Finding, fail, ok, warn
from replydesk_ops.deploy.stack import Deployment

_SAMPLE = 100
_USUAL_LAG = timedelta(minutes=1)


def database(deployment: Deployment) -> Finding:
    """Check that the database answers, has this version's tables, is filled, and has the latest threads."""
    services = deployment.services
    try:
        if not DatabaseSchema(services.database, schema.metadata, schema.VERSION).is_current():
            return fail(
                "The database does not have this version's tables.",
                f"Run `replydesk deploy --stack {deployment.name}`.",
            )
        fill = services.database.read(partial(stored_walk, FILL))
        if fill is None or not fill.is_finished:
            detail = f"The database is being filled, and has read {fill.visited if fill else 0} emails and threads."
            return warn(detail, "Wait for it to finish.")
        latest = services.threads.ids(until=services.now() - _USUAL_LAG, newest_first=True, expected=_SAMPLE)
        behind = out_of_date([THREAD + thread_id for thread_id in islice(latest, _SAMPLE)], services)
    except DatabaseUnavailable as error:
        return fail(f"{error}.", "Mail is not affected. See docs/runbooks.md#read-model.")
    if behind:
        remedy = "The sweep should repair that within 15 minutes. If not, see docs/runbooks.md#read-model."
        return warn(f"{len(behind)} of the latest threads are out of date in search and reports.", remedy)
    return ok("Search and reports are up to date.")
