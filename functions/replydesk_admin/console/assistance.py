"""The JSON routes for an instructed draft, a summary and a translation. The inbox's `assist.js` calls them too."""

from typing import Annotated

from fastapi import Query
from pydantic import Field

from replydesk_admin.console import api
from replydesk_admin.console.console_request import CurrentRequest
from replydesk_admin.operate import assistance
from replydesk_admin.operate.assistance import ModelText

_LANGUAGE = "The reader's language, as a tag such as `en` or `pt-BR`."

LanguageTag = Annotated[str, Query(description=_LANGUAGE)]


class DraftInstruction(api.RequestBody):
    instruction: str = Field(description="What the reply should say.", examples=["fine, give her 60 days"])


class ReaderLanguage(api.RequestBody):
    language: str = Field("en", description=_LANGUAGE, examples=["en"])


api_router = api.json_router("/api")


@api_router.post("/threads/{thread_id}/draft", status_code=202)
def ask_for_draft(request: CurrentRequest, thread_id: str, wanted: DraftInstruction) -> ModelText:
    """Have the agent write a reply from your private instruction. Nothing is sent, and no action is proposed."""
    return assistance.ask_for_draft(request.services, thread_id, wanted.instruction, request.person)


@api_router.get("/threads/{thread_id}/draft")
def get_draft(request: CurrentRequest, thread_id: str) -> ModelText:
    """The reply from your latest instruction in this thread. Ask again while `status` is `working`."""
    return assistance.find_draft(request.services, thread_id, request.person)


@api_router.post("/threads/{thread_id}/summary", status_code=202)
def ask_for_summary(request: CurrentRequest, thread_id: str, wanted: ReaderLanguage) -> ModelText:
    """Have the model summarise the thread in two lines, unless it has done so since the last message."""
    return assistance.ask_for_summary(request.services, thread_id, wanted.language, request.person)


@api_router.get("/threads/{thread_id}/summary")
def get_summary(request: CurrentRequest, thread_id: str, language: LanguageTag = "en") -> ModelText:
    """The summary of the thread as it is now. Ask again while `status` is `working`."""
    return assistance.find_summary(request.services, thread_id, language)


@api_router.post("/emails/{email_id}/translation", status_code=202)
def ask_for_translation(request: CurrentRequest, email_id: str, wanted: ReaderLanguage) -> ModelText:
    """Have the model translate a customer's email, unless it has done so already."""
    return assistance.ask_for_translation(request.services, email_id, wanted.language, request.person)


@api_router.get("/emails/{email_id}/translation")
def get_translation(request: CurrentRequest, email_id: str, language: LanguageTag = "en") -> ModelText:
    """The email's translation. Ask again while `status` is `working`."""
    return assistance.find_translation(request.services, email_id, language)
