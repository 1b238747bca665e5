"""A `[sources.NAME]` table of the settings: articles that are kept somewhere other than the knowledge folder."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from replydesk.domain.record import Frozen


def _web_address(value: str) -> str:
    if not re.fullmatch(r"https?://([\w.-]+|\[[0-9a-f:]+\])(:\d{1,5})?([/?]\S*)?", value := value.strip(), re.I):
        raise ValueError(f"{value!r} is not a web address. Write it like https://help.acme.example")
    return value


def _name(value: str) -> str:
    if not re.fullmatch(r"[\w-]{1,60}", value):
        raise ValueError(f"{value!r} cannot name a source. Use letters, digits, - and _")
    return value


WebAddress = Annotated[str, AfterValidator(_web_address)]
SourceName = Annotated[str, AfterValidator(_name)]


class Source(Frozen):
    kind: Literal["site", "zendesk", "folder"] = Field(description="`site`, `zendesk` or `folder`.")
    url: WebAddress | None = Field(None, description="A sitemap, a start page, or a Zendesk help centre's address.")
    path: str | None = Field(None, description="For `folder`: where it is, from the knowledge folder.")
    site_url: WebAddress | None = Field(None, description="For `folder`: where its pages are served.")
    department: str = Field("shared", description="Whose documents its articles are.")

    @model_validator(mode="after")
    def _has_its_place(self) -> Self:
        if self.kind == "folder" and (self.url or not self.path):
            raise ValueError("a folder source takes `path`, and `site_url` for its links, in place of `url`")
        if self.kind != "folder" and (self.path or self.site_url or not self.url):
            raise ValueError(f"a {self.kind} source takes `url`, and neither `path` nor `site_url`")
        return self

    @property
    def location(self) -> str:
        return self.url or self.path or ""
