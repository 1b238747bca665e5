"""Carries out the plan of `replydesk deploy`. Each step can be repeated, so the command can follow any failure."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from replydesk.domain.errors import UserError
from replydesk_admin.ingest.layout import SETTINGS_FILE
from replydesk_admin.operate import access, audit, people
from replydesk_admin.operate.aws_errors import ADMINISTRATOR
from replydesk_ops.cli import output
from replydesk_ops.deploy import rule_sets, sam, stack_states
from replydesk_ops.deploy.plan import DeployPlan
from replydesk_ops.deploy.setup import register_domains, set_up
from replydesk_ops.deploy.stack import Deployment, open_deployment


@contextmanager
def applied(plan: DeployPlan, by: str) -> Iterator[Deployment]:
    """Carry out the plan, and yield the deployed stack. `by` is the name to record as having added the admin."""
    _save_settings(plan)
    _deploy_stack(plan)
    with open_deployment(plan.target.name, ADMINISTRATOR) as deployment:
        # Add the admin before publishing. Once a release is live, a repeated deploy no longer asks for an admin.
        if plan.admin:
            _add_admin(plan.admin, deployment, by)
        if plan.first_release:
            _announce("Publishing the first release, and setting up SES")
            set_up(deployment, plan.folder, replace_rule_set=False)
        else:
            register_domains(deployment)
            # An earlier deploy may have stopped between publishing and activating. Never replace an active set.
            if rule_sets.active_rule_set(deployment)[0] is None:
                _announce("Activating the receipt rule set")
                rule_sets.activate(deployment)
        _announce("Checking the stack")
        yield deployment


def _save_settings(plan: DeployPlan) -> None:
    if plan.first_release and plan.first_release.edits:
        file = plan.folder / SETTINGS_FILE
        try:
            file.write_bytes(plan.first_release.text.encode())
        except OSError as error:
            raise UserError(f"Cannot write {file}: {error.strerror}. Fix that, and run this again.") from error


def _deploy_stack(plan: DeployPlan) -> None:
    target, connect, earlier = plan.target, plan.target.services.connect, plan.existing or plan.failed
    with sam.temporary_project() as project:
        _announce("Building the functions")
        sam.sam_build(project, plan.folder)
        # A failed stack is removed only now, because it holds the parameters for another try if the build fails.
        if plan.failed:
            _announce("Removing the stack whose first deploy failed")
            for name in stack_states.remove_failed_create(plan.failed, connect):
                output.remark(f"Kept {name}. The new stack does not use it: delete it if it holds no mail.", "yellow")
        if plan.existing and plan.existing.status == stack_states.STUCK_ROLLBACK:
            _announce("Finishing the rollback")
            stack_states.finish_rollback(plan.existing, connect)
        _announce(f"Deploying the stack {target.name}")
        sam.sam_deploy(project, target.name, target.region, plan.overrides, earlier.tags if earlier else {})


def _add_admin(address: str, deployment: Deployment, by: str) -> None:
    """Add the admin unless they are one already, since a second invitation would cancel the first one's password."""
    services = deployment.services
    if not ((user := access.find_user(services, address)) and user.role == "admin"):
        _announce(f"Making {address} an admin")
        record = partial(audit.record_success, services, by, "users add")
        people.add_colleague(services, address, "admin", access.Principal(by, "admin"), record)


def _announce(step: str) -> None:
    output.remark(f"{step}...", "bold")
