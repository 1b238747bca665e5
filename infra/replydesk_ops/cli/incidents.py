"""`replydesk incidents`: tells customers about an outage while it lasts, and that it is over."""

from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import RenderableType

from replydesk.domain.errors import UserError
from replydesk.domain.quantities import counted, format_utc
from replydesk_ops.cli import output
from replydesk_ops.cli.options import By, Json, Kb, Limit, Page, Stack, Yes, actor, paged
from replydesk_ops.target import Target, open_services, open_target

if TYPE_CHECKING:
    from replydesk_admin.operate.incidents import IncidentSummary

app = typer.Typer(help="Tell customers about an outage while it lasts, and when it is over.", no_args_is_help=True)

IncidentId = Annotated[str, typer.Argument(metavar="INCIDENT_ID")]
_ABOUT = typer.Option(
    "--about", metavar="TEXT", help="What is wrong. Emails are matched to it; customers never see it."
)
_TEXT = typer.Option("--text", metavar="TEXT", help="What to tell customers.")
_HOURS = typer.Option("--hours", metavar="N", help="For how long from now the message is given.")


@app.command("open")
def open_(
    about: Annotated[str, _ABOUT],
    text: Annotated[str, _TEXT],
    hours: Annotated[float, _HOURS] = 24,
    by: By = None,
    stack: Stack = None,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """From now on, answer every email about a problem with your message, in the customer's language.

    Example: replydesk incidents open --about "Sync fails" --text "Sync is down. We will write when it is back."
    """
    from replydesk_admin.operate import incidents

    with open_services(stack, kb, changes=True) as services:
        opened = incidents.open_incident(services, about, text, actor(by), hours)
        has_model = services.live_settings().model
    output.result(opened, f"Opened incident {opened.incident_id}. {_until(opened)}", as_json=as_json)
    if not has_model:
        output.remark(f"{incidents.NEEDS_MODEL} Add a [model] to replydesk.toml.", "yellow")


@app.command()
def update(
    incident_id: IncidentId,
    about: Annotated[str | None, _ABOUT] = None,
    text: Annotated[str | None, _TEXT] = None,
    hours: Annotated[float | None, _HOURS] = None,
    stack: Stack = None,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """Change an incident's message, or extend it. Those who have had the message are not mailed again.

    Example: replydesk incidents update 3f9a1c07be --text "Sync should be back by 16:00 UTC." --hours 6
    """
    from replydesk_admin.operate import incidents

    with open_services(stack, kb) as services:
        updated = incidents.update_incident(services, incident_id, about, text, hours)
    output.result(updated, f"Updated. {_until(updated)}", as_json=as_json)


@app.command("list")
def list_(limit: Limit = None, page: Page = 1, stack: Stack = None, kb: Kb = None, as_json: Json = False) -> None:
    """List the incidents that are not resolved, and then past ones.

    Example: replydesk incidents list
    """
    from replydesk_admin.operate import incidents

    with open_services(stack, kb) as services:
        rows = paged(incidents.list_incidents(services), limit, page, as_json=as_json)
        columns = ("incident_id", "status", "customers", "about")
        output.table(rows, columns, as_json=as_json, empty="There has been no incident.")


@app.command()
def show(incident_id: IncidentId, stack: Stack = None, kb: Kb = None, as_json: Json = False) -> None:
    """Show an incident, its threads, and how far its all-clear has got.

    Example: replydesk incidents show 3f9a1c07be
    """
    from replydesk_admin.operate import incidents

    with open_services(stack, kb) as services:
        incident = incidents.show_incident(services, incident_id)
        threads = list(chain.from_iterable(incidents.list_threads(services, incident_id)))
    if as_json:
        output.json_line(incident.model_dump(mode="json") | {"threads": threads})
        return
    for part in _describe(incident):
        output.show(part)
    columns = ("thread_id", "customer", "subject", *(("all_clear", "problem") if incident.all_clear else ()))
    output.table(threads, columns, as_json=False, empty="It has no threads.")


@app.command()
def resolve(
    incident_id: IncidentId,
    text: Annotated[str | None, typer.Option(metavar="TEXT", help="The all-clear. It is sent as you write it.")] = None,
    no_mail: Annotated[bool, typer.Option("--no-mail", help="End the incident and mail nobody.")] = False,
    yes: Yes = False,
    by: By = None,
    stack: Stack = None,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """End an incident, and send one all-clear to each customer who wrote about it.

    Example: replydesk incidents resolve 3f9a1c07be --text "Sync is working again. Sorry for the trouble."
    """
    from replydesk_admin.operate import incidents

    if (text is not None) == no_mail:
        raise UserError("Give either --text, with the all-clear for customers, or --no-mail.")
    text = None if text is None else incidents.clean_all_clear(text)
    with open_target(stack, kb, changes=True) as target:
        incident = incidents.show_incident(target.services, incident_id)
        if incident.status != "resolved" and incident.customers and not yes:
            consequence = (
                incidents.describe_mailing(target.services, incident_id)[1]
                if text
                else f"{counted(incident.customers, 'customer')} wrote about it, and no all-clear can be sent later."
            )
            output.remark(consequence, "yellow")
            typer.confirm("Resolve the incident?", abort=True, err=True)
        incidents.resolve_incident(target.services, incident_id, actor(by), text)
        _report(_run_locally(target, incident_id), as_json=as_json)


@app.command()
def retry(incident_id: IncidentId, stack: Stack = None, kb: Kb = None, as_json: Json = False) -> None:
    """Send the all-clear to the customers whose mail SES refused, as when the daily quota had run out.

    Example: replydesk incidents retry 3f9a1c07be
    """
    from replydesk_admin.operate import incidents

    with open_target(stack, kb, changes=True) as target:
        before = incidents.show_incident(target.services, incident_id)
        if before.progress and before.customers and not (before.progress.failed or before.progress.unfinished):
            output.result(before, "No all-clear has failed, so there is nothing to send again.", as_json=as_json)
            return
        incidents.retry_all_clear(target.services, incident_id)
        _report(_run_locally(target, incident_id), as_json=as_json)


def _run_locally(target: Target, incident_id: str) -> "IncidentSummary":
    """Return the incident. Locally no sweep will come, so first do its work until the all-clear gets no further."""
    from replydesk.domain.tasks import IncidentResolved
    from replydesk_admin.operate import incidents

    before = None
    while True:
        if target.local:
            target.local.lambdas.drain()
        incident = incidents.show_incident(target.services, incident_id)
        if not (target.local and incident.progress and incident.progress.unfinished) or incident.progress == before:
            return incident
        before = incident.progress
        target.services.queues.send(IncidentResolved(incident_id=incident_id))


def _report(incident: "IncidentSummary", *, as_json: bool) -> None:
    output.result(incident, f"Resolved. {_progress(incident)}", as_json=as_json)
    if incident.progress and incident.progress.sent < incident.customers:
        output.remark(f"`replydesk incidents show {incident.incident_id}` lists each customer.")


def _progress(incident: "IncidentSummary") -> str:
    if not (progress := incident.progress) or not incident.customers:
        return "Nobody was mailed."
    others = {"on the way": progress.unfinished, "skipped": progress.skipped, "failed": progress.failed}
    rest = "".join(f", {count:,} {words}" for words, count in others.items() if count)
    return f"The all-clear for {counted(incident.customers, 'customer')}: {progress.sent:,} sent{rest}."


def _until(incident: "IncidentSummary") -> str:
    return f"Its message {'is' if incident.status == 'open' else 'was'} given until {format_utc(incident.ends_at)}."


def _describe(incident: "IncidentSummary") -> Iterator[RenderableType]:
    yield output.plain(f"{incident.about} ({incident.status})", "bold")
    opened = f"Opened by {incident.opened_by} at {format_utc(incident.opened_at)}."
    yield opened if incident.resolved_at else f"{opened} {_until(incident)}"
    yield output.indented(incident.text)
    if incident.resolved_at:
        yield f"Resolved by {incident.resolved_by} at {format_utc(incident.resolved_at)}. {_progress(incident)}"
    if incident.all_clear:
        yield output.indented(incident.all_clear)
