"""`replydesk kb sync` and `kb sources`: fetch and list the external sources of documents."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from replydesk.domain.errors import UserError
from replydesk.domain.quantities import counted, format_utc
from replydesk_ops import paths
from replydesk_ops.cli import output
from replydesk_ops.cli.options import Json, Kb, Stack
from replydesk_ops.target import open_services

if TYPE_CHECKING:
    from replydesk.domain.settings import Settings
    from replydesk_admin.ingest.building import BuildResult
    from replydesk_admin.ingest.syncing import SyncReport

_MAX_LISTED = 20


def sync(
    force: Annotated[
        bool, typer.Option("--force", help="Read every page again. Accept a large loss, or what a rollback undid.")
    ] = False,
    stack: Stack = None,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """Fetch what changed in each source, and make it live. Exits 1 if a source failed; it keeps what it had.

    Example: replydesk kb sync --stack support
    """
    reports, built = _sync_deployed_stack(stack, kb, force) if stack else _sync_local_stack(kb, force)
    for report in reports:
        output.json_line(report) if as_json else _show(report)
        report.show_problems(output)
    if built:
        documents, passages = counted(built.manifest.documents, "document"), counted(built.embedded or 0, "passage")
        output.remark(f"Release {built.manifest.release} is live: {documents}, {passages} embedded.")
    if any(report.error for report in reports):
        raise typer.Exit(1)


def sources(stack: Stack = None, kb: Kb = None, as_json: Json = False) -> None:
    """List the sources, with when each was last synced and what went wrong.

    Example: replydesk kb sources --stack support
    """
    from replydesk_admin.operate.sources import list_sources

    with open_services(stack, kb) as services:
        rows = list_sources(services)
    shown = [dict(row) | {"fetched_at": row.fetched_at and format_utc(row.fetched_at)} for row in rows]
    columns = ("name", "kind", "articles", "fetched_at", "error")
    output.table(rows if as_json else shown, columns, as_json=as_json, empty="The live release has no source.")


def _sync_local_stack(kb: Path | None, force: bool) -> tuple[list["SyncReport"], "BuildResult | None"]:
    from replydesk_admin.ingest.settings_file import load_settings
    from replydesk_admin.ingest.syncing import Sync
    from replydesk_ops.local.stack import open_stack

    with open_stack(paths.home()) as local:
        settings = load_settings(folder := local.folder_to_publish(kb))
        # Check this before fetching, because the fetch overwrites the stored state of each source.
        local.require_successor(folder, settings)
        _require_sources(settings, str(folder / "replydesk.toml"))
        syncing = Sync(local.services, settings, local=True, kb=folder, force=force, progress=output)
        reports = syncing.fetch()
        if not any(map(syncing.has, settings.sources)):
            return reports, None
        built = local.publish_folder(folder, then=syncing.change)
        syncing.finish()
    if built.manifest.settings.sources != settings.sources:
        raise UserError("The live release has other sources than the folder, after a rollback. Run `kb publish` first.")
    return reports, built


def _sync_deployed_stack(stack: str, kb: Path | None, force: bool) -> tuple[list["SyncReport"], "BuildResult | None"]:
    """Syncs a deployed stack. It uses the stack's live settings, so that a sync never publishes the local folder."""
    from replydesk_admin.ingest.syncing import Sync
    from replydesk_ops.deploy.publishing import builder
    from replydesk_ops.deploy.release_checks import require_same_version
    from replydesk_ops.deploy.stack import open_deployment

    with open_deployment(stack) as deployment, deployment.api_key():
        require_same_version(deployment)
        settings = _require_sources(deployment.services.live_settings(), f"the folder, and publish it to stack {stack}")
        folder = _base_of_folder_sources(kb, settings)
        syncing = Sync(
            deployment.services, settings, local=deployment.emulated, kb=folder, force=force, progress=output
        )
        reports = syncing.fetch()
        built = builder(deployment.services).build_and_make_live(syncing.change)
        syncing.finish()
    return reports, built


def _base_of_folder_sources(kb: Path | None, live: "Settings") -> Path | None:
    """Returns the knowledge folder that folder sources' paths are relative to, or None to skip those sources.

    The folder must belong to the same company as the live release, or the sync would import another company's articles.
    """
    from replydesk_admin.ingest.folder_input import describe_company, is_same_company
    from replydesk_admin.ingest.settings_file import load_settings

    folder = paths.own_kb_folder(kb)
    if not any(source.path for source in live.sources.values()):
        return None
    if folder:
        if is_same_company(live, found := load_settings(folder)):
            return folder
        if kb:
            raise UserError(
                f"The live release is for {describe_company(live)}, and {folder} is for {describe_company(found)}. "
                "Check --kb."
            )
    output.remark("Without --kb, sources that are folders stay as they are.", "yellow")
    return None


def _require_sources(settings: "Settings", where: str) -> "Settings":
    if not settings.sources:
        raise UserError(f"There is no source to sync. Add a [sources.NAME] table to {where}.")
    return settings


def _show(report: "SyncReport") -> None:
    changes = {"added": report.added, "changed": report.changed, "removed": report.removed}
    counts = ", ".join(f"{len(documents)} {verb}" for verb, documents in changes.items())
    output.show(output.plain(f"{report.source}: {counted(report.articles, 'article')}; {counts}.", "bold"))
    for verb, documents in changes.items():
        for document in documents[:_MAX_LISTED]:
            output.show(f"  {verb:8}{document}")
        if len(documents) > _MAX_LISTED:
            output.show(f"  {verb:8}{len(documents) - _MAX_LISTED} more, which --json lists")
