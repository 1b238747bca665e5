"""Plays the invented week in week.toml through the pipeline, in a temporary home whose clock starts a week ago.

Only what people do is invented. The pipeline decides what happens to each email, and the reports count that.
"""

import tempfile
import tomllib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import timedelta
from email.utils import format_datetime
from functools import partial
from importlib.resources import files
from pathlib import Path

from pydantic import JsonValue

from replydesk.domain.access import Role
from replydesk.domain.record import Frozen
from replydesk_admin.operate import access, answers, incidents, quality, ratings, replying, reviews, tickets
from replydesk_admin.operate.emails import find_run
from replydesk_admin.operate.settings_changes import SettingEdit, change_settings
from replydesk_ops import paths
from replydesk_ops.cli import output
from replydesk_ops.demo.scenes import LEAD
from replydesk_ops.demo.scripted import Script, ScriptedModels
from replydesk_ops.local.customer import message_id, write_email
from replydesk_ops.local.stack import LocalStack, ShiftedClock


class FollowUp(Frozen):
    """What people do in a thread, some minutes after the previous thing. week.toml describes the fields."""

    minutes: float
    by: str = LEAD
    customer: str = ""
    helpful: bool | None = None
    comment: str = ""
    assign: str = ""
    tags: tuple[str, ...] = ()
    note: str = ""
    reply: str = ""
    save_as: str = ""
    approve: bool = False
    is_right: bool | None = None
    snooze_hours: float = 0


class InventedThread(Script):
    hours_ago: float
    sender: str
    subject: str
    text: str
    then: tuple[FollowUp, ...] = ()


class InventedIncident(Frozen):
    hours_ago: float
    about: str
    text: str
    resolved_hours_ago: float | None = None
    all_clear: str = ""


class Week(Frozen):
    people: dict[str, Role]
    settings: dict[str, JsonValue]
    incidents: tuple[InventedIncident, ...]
    threads: tuple[InventedThread, ...]


Timeline = list[tuple[timedelta, Callable[[], object]]]
"""Things to do, each with how long ago it happened."""


def load_week() -> Week:
    return Week.model_validate(tomllib.loads(files(__package__).joinpath("week.toml").read_text(encoding="utf-8")))


@contextmanager
def open_demo_stack(console_url: str) -> Iterator[LocalStack]:
    """Open a local stack that has worked through the week. Its home is deleted afterwards."""
    week, clock = load_week(), ShiftedClock(-timedelta(days=7))
    with (
        tempfile.TemporaryDirectory(prefix="replydesk-demo-", ignore_cleanup_errors=True) as home,
        closing(LocalStack(Path(home), clock, console_url=console_url)) as stack,
    ):
        stack.services.models = ScriptedModels({thread.subject: thread for thread in week.threads}, stack.services)
        with stack.aws.lock():
            _set_up(week, stack)
            timeline = _timeline(week, stack)
            for ago, action in output.progress(timeline, "Playing a week of invented mail", len(timeline)):
                clock.offset = -ago
                action()
                stack.lambdas.drain()
            clock.offset = timedelta()
            stack.sweep()
            stack.update_read_model(fill=True)
        yield stack


def _set_up(week: Week, stack: LocalStack) -> None:
    stack.publish_folder(paths.bundled("kb"))
    for address, role in week.people.items():
        access.add_user(stack.services, address, role, LEAD)
    change_settings(stack.services, [SettingEdit(key, value) for key, value in week.settings.items()], LEAD)
    stack.lambdas.drain()


def _timeline(week: Week, stack: LocalStack) -> Timeline:
    timeline: Timeline = []
    for thread in week.threads:
        player, ago = _ThreadPlayer(thread, stack), timedelta(hours=thread.hours_ago)
        timeline.append((ago, partial(player.write, thread.text)))
        for follow_up in thread.then:
            ago -= timedelta(minutes=follow_up.minutes)
            timeline.append((ago, partial(player.follow_up, follow_up)))
    for incident in week.incidents:
        opening = partial(incidents.open_incident, stack.services, incident.about, incident.text, LEAD)
        timeline.append((timedelta(hours=incident.hours_ago), opening))
        if incident.resolved_hours_ago:
            timeline.append((timedelta(hours=incident.resolved_hours_ago), partial(_resolve, incident, stack)))
    return sorted(timeline, key=lambda each: each[0], reverse=True)


def _resolve(incident: InventedIncident, stack: LocalStack) -> None:
    [found] = (each for each in stack.services.incidents.get_open().incidents if each.about == incident.about)
    incidents.resolve_incident(stack.services, found.incident_id, LEAD, incident.all_clear)


class _ThreadPlayer:
    """Acts as the customer and the staff of one thread."""

    def __init__(self, thread: InventedThread, stack: LocalStack) -> None:
        self._thread, self._stack, self._services = thread, stack, stack.services
        self._message_ids: list[str] = []
        self._email_id = ""

    def write(self, text: str) -> None:
        subject = f"Re: {self._thread.subject}" if self._message_ids else self._thread.subject
        headers = {"Date": format_datetime(self._services.now())}
        address = self._services.live_settings().address
        raw = write_email(self._thread.sender, address, subject, text, cites=self._message_ids, headers=headers)
        self._message_ids.append(message_id(raw))
        self._email_id = self._stack.deliver(raw)

    def follow_up(self, step: FollowUp) -> None:
        """An approval, a rating or a check is left out if the pipeline gave no draft or reply for it to be about."""
        services, run = self._services, find_run(self._services, self._email_id)
        if step.customer:
            self.write(step.customer)
        if step.approve and not run.ended:
            reviews.submit_review(services, run.email_id, "approve", step.by)
        if step.helpful is not None and run.replied:
            ratings.rate(services, run, helpful=step.helpful, comment=step.comment)
        if step.is_right is not None and run.replied:
            quality.check(services, run.email_id, step.by, is_right=step.is_right, note=step.comment, sampled=True)
        if run.thread_id:
            self._work_on_ticket(run.thread_id, step)

    def _work_on_ticket(self, thread_id: str, step: FollowUp) -> None:
        services = self._services
        if step.assign:
            tickets.assign(services, thread_id, step.by, step.assign)
        if step.tags:
            tickets.tag(services, thread_id, step.by, step.tags)
        if step.note:
            tickets.note(services, thread_id, step.by, step.note)
        if step.reply:
            replying.reply(services, thread_id, step.by, f"Hello,\n\n{step.reply}")
        if step.save_as:
            answers.add_answer(services, step.save_as, step.reply, step.by)
        if step.snooze_hours:
            tickets.snooze(services, thread_id, step.by, services.now() + timedelta(hours=step.snooze_hours))
