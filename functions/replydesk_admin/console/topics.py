"""The page and the JSON routes that list, rename, merge and archive topics."""

from fastapi import APIRouter, Response
from pydantic import Field

from replydesk.domain.topics import MAX_NAME, MAX_TOPICS
from replydesk_admin.console.api import Days, RequestBody, json_router
from replydesk_admin.console.console_request import CurrentRequest, FormField, redirect
from replydesk_admin.operate import topics
from replydesk_admin.operate.reports import choose_period

router = APIRouter()
api_router = json_router("/api")

_PAGE = "/reports/topics"


class NamedTopic(RequestBody):
    name: str = Field(examples=["Refund status"])


class TopicRename(NamedTopic):
    new_name: str = Field(examples=["Refunds"])


class TopicMerge(NamedTopic):
    into: str = Field(examples=["Refunds"])


@router.get(_PAGE)
def show_topics(request: CurrentRequest, days: Days = 30, edit: str = "") -> Response:
    """Shows the topics. `edit` names the one whose forms are open."""
    period = choose_period(request.services, days)
    found = topics.list_topics(request.services, period)
    limits = {"max_topics": MAX_TOPICS, "max_name": MAX_NAME}
    return request.render("topics.html", topics=found, period=period, days=days, edit=edit, **limits)


@router.post(f"{_PAGE}/rename")
def rename_from_page(request: CurrentRequest, name: FormField = "", new_name: FormField = "") -> Response:
    topics.rename(request.services, name, new_name)
    return redirect(_PAGE, done="topic_renamed")


@router.post(f"{_PAGE}/merge")
def merge_from_page(request: CurrentRequest, name: FormField = "", into: FormField = "") -> Response:
    topics.merge(request.services, name, into)
    return redirect(_PAGE, done="topic_merged")


@router.post(f"{_PAGE}/archive")
def archive_from_page(request: CurrentRequest, name: FormField = "") -> Response:
    topics.archive(request.services, name)
    return redirect(_PAGE, done="topic_archived")


@router.post(f"{_PAGE}/restore")
def restore_from_page(request: CurrentRequest, name: FormField = "") -> Response:
    topics.restore(request.services, name)
    return redirect(_PAGE, done="topic_restored")


@api_router.get("/topics")
def list_topics(request: CurrentRequest, days: Days = 30) -> list[topics.TopicCount]:
    """Every topic, with how many threads began under it in the last `days` days."""
    return topics.list_topics(request.services, choose_period(request.services, days))


@api_router.post("/topics/rename")
def rename_topic(request: CurrentRequest, body: TopicRename) -> topics.TopicState:
    """Rename a topic, in past threads too."""
    return topics.rename(request.services, body.name, body.new_name)


@api_router.post("/topics/merge")
def merge_topic(request: CurrentRequest, body: TopicMerge) -> topics.TopicState:
    """File all the threads of one topic under another. This cannot be undone."""
    return topics.merge(request.services, body.name, body.into)


@api_router.post("/topics/archive")
def archive_topic(request: CurrentRequest, body: NamedTopic) -> topics.TopicState:
    """Stop offering a topic to triage, which makes room for a new one. Its threads keep it."""
    return topics.archive(request.services, body.name)


@api_router.post("/topics/restore")
def restore_topic(request: CurrentRequest, body: NamedTopic) -> topics.TopicState:
    """Offer an archived topic to triage again."""
    return topics.restore(request.services, body.name)
