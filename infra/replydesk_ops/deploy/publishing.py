"""Publishes and rolls back releases.

The pointer to the live release is updated last, so the old release stays live if either operation fails partway.
"""

from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

from replydesk.agent.drafting.company_tools import load_tools
from replydesk.domain.errors import UserError
from replydesk.runtime.services import Services
from replydesk.store.releases import Inputs
from replydesk.tools.functions import Functions
from replydesk_admin.exam_gate import require_auto_allowed, require_exams_from_now
from replydesk_admin.ingest.building import Builder, InputsChange, settings_once_live
from replydesk_admin.ingest.folder_input import describe_company, is_same_company, store_folder, with_folder
from replydesk_admin.ingest.layout import SETTINGS_FILE
from replydesk_admin.ingest.settings_file import load_settings
from replydesk_admin.ingest.syncing import Sync
from replydesk_admin.operate.releases import Row, prepare_rollback, rollback_target, summary
from replydesk_admin.operate.settings import report_published_settings, require_known_assignees, settings_not_from_file
from replydesk_ops import paths
from replydesk_ops.cli import output
from replydesk_ops.deploy.release_checks import require_runnable, require_same_version
from replydesk_ops.deploy.stack import Deployment


def require_safe_default_folder(folder: Path, deployment: Deployment) -> None:
    """Stop a publish without --kb from replacing a live release by accident.

    The default folder is accepted only if it is `./kb` and belongs to the same company as the live release.
    """
    live = deployment.services.releases.live()
    if live and not (paths.own_kb_folder(None) and is_same_company(live.settings, load_settings(folder))):
        raise UserError(
            f"Stack {deployment.name} has a live release for {describe_company(live.settings)}, and {folder} may not "
            "be its folder. Name the folder to publish with --kb."
        )


def prepare_release(folder: Path, deployment: Deployment, gate: Callable[[], None] = lambda: None) -> InputsChange:
    """Validate the folder, call `gate` (which raises to stop the publish), and build and upload the release.

    The release is not live until the returned change is passed to `make_live`.
    """
    settings, services = load_settings(folder), deployment.services
    require_same_version(deployment)
    require_runnable(settings, deployment, str(folder / SETTINGS_FILE))
    require_known_assignees(services, settings)
    require_exams_from_now(services, deployment.name)
    # Going live checks this again. Checking now saves building an index that would be refused.
    require_auto_allowed(services, settings_once_live(services, settings))
    load_tools(Functions.of(folder / "tools.py", settings))
    with deployment.api_key():
        gate()
        folder_change = with_folder(store_folder(folder, services, settings, output), settings, services)
        syncing = Sync(services, settings, local=deployment.emulated, kb=folder, progress=output)
        syncing.fetch_outdated()

        def change(live: Inputs) -> Inputs:
            return syncing.change(folder_change(live))

        builder(services).prepare(change)
    return change


def builder(services: Services) -> Builder:
    return Builder(services, paths.home() / "embeddings", output)


def make_live(change: InputsChange, services: Services, deployment: Deployment | None = None) -> Row:
    """Apply `change` to the live release's inputs, make the result live, and return its summary."""
    before = services.flags.live_release()
    with deployment.api_key() if deployment else nullcontext():
        built = builder(services).build_and_make_live(change)
    report_published_settings(services, output)
    return summary(built.manifest) | {"previous": before} | settings_not_from_file(services)


def publish_locally(kb: Path | None) -> Row:
    """Publish the folder to the local stack. The checks for a deployed stack are skipped, as it can run any release."""
    from replydesk_ops.local.stack import open_stack

    with open_stack(paths.home()) as local:
        before = local.services.flags.live_release()
        built = local.publish_folder(local.folder_to_publish(kb), force=True, replace=kb is not None)
        return summary(built.manifest) | {"previous": before} | settings_not_from_file(local.services)


def roll_back(services: Services, name: str | None, deployment: Deployment | None = None) -> Row:
    """Roll back to the named release, or by default to the previous live one. Saved answers and overrides stay."""
    manifest = rollback_target(services, name)
    if deployment:
        require_same_version(deployment)
        require_runnable(manifest.settings, deployment, f"release {manifest.release}")
        require_exams_from_now(services, deployment.name)
    return make_live(prepare_rollback(manifest, services), services, deployment)
