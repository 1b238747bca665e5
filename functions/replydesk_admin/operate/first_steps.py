"""The checklist that an empty console shows until its first email: bring knowledge, try an email, choose a mode."""

from contextlib import suppress
from dataclasses import dataclass, field

from replydesk.domain.errors import UserError
from replydesk.domain.settings import Mode
from replydesk.runtime.services import Services
from replydesk.store.flags import ControlFlags
from replydesk_admin.operate.settings_changes import SettingEdit, change_settings, mode_key, saved_settings


@dataclass(frozen=True)
class FirstSteps:
    documents: int = 0
    """How many documents are live. It is 0 only before the first release."""
    tried_email: bool = False
    modes: dict[str, Mode] = field(default_factory=dict)
    """Each department's mode, with any change that is not live yet."""
    mode_chosen: bool = False
    """Whether a mode was set in the console. One in the file was the engineer's choice, or the sample's."""


def find_first_steps(services: Services, flags: ControlFlags) -> FirstSteps | None:
    """Return how far the first steps have come, or None once there has been mail.

    The first look that finds a thread sets a flag, so later ones read nothing, even after every thread has expired.
    """
    if "had_mail" in flags.milestones:
        return None
    if any(services.threads.ids(expected=1)):
        with suppress(UserError):  # The local disk is full. The inbox must still open.
            services.flags.mark("had_mail")
        return None
    if flags.release is None:
        return FirstSteps()
    saved = saved_settings(services)
    return FirstSteps(
        documents=services.releases.get(flags.release).manifest.documents,
        tried_email="tried_email" in flags.milestones,
        modes={name: saved.settings.mode(name) for name in saved.settings.departments},
        mode_chosen=any(mode_key(name) in saved.overrides.by_key for name in saved.settings.departments),
    )


def choose_mode(services: Services, mode: Mode, person: str) -> None:
    """Give every department this mode, as one change in the settings' history."""
    departments = saved_settings(services).settings.departments
    change_settings(services, [SettingEdit(mode_key(name), mode) for name in departments], person)
