"""The `/docs` page. It renders the OpenAPI document on the server, so that it works offline."""

import json
import re
from typing import Any

from fastapi import APIRouter, Request, Response

from replydesk_admin.console.console_request import CurrentRequest

router = APIRouter()


@router.get("/docs")
def show_api_docs(request: CurrentRequest, http_request: Request) -> Response:
    origin = str(http_request.base_url).rstrip("/")
    helpers = {"type_name": _type_name, "example": _example_body, "example_path": _example_path}
    return request.render("api_docs.html", api=http_request.app.openapi(), origin=origin, **helpers)


def _example_path(path: str) -> str:
    """Returns a route's path with a shell variable for each id, as in `/api/threads/$THREAD_ID/take`."""
    return re.sub(r"\{(\w+)\}", lambda name: f"${name[1].upper()}", path.replace("{action}", "take"))


def _example_body(route: dict[str, Any], schemas: dict[str, Any]) -> str:
    """Returns an example JSON body for a route, made of the fields that declare an example."""
    fields = schemas[_type_name(route["requestBody"]["content"]["application/json"]["schema"])]["properties"]
    return json.dumps({name: field["examples"][0] for name, field in fields.items() if "examples" in field})


def _type_name(schema: dict[str, Any]) -> str:
    """Returns a short name for a JSON schema's type, such as `string[]` or `integer | null`."""
    match schema:
        case {"$ref": str(target)}:
            return target.rpartition("/")[2]
        case {"anyOf": options}:
            return " | ".join(map(_type_name, options))
        case {"enum": values}:
            return " | ".join(f'"{value}"' for value in values)
        case {"items": item}:
            return f"{_type_name(item)}[]"
        case {"additionalProperties": dict(value)}:
            return f"{{string: {_type_name(value)}}}"
    return str(schema.get("format") or schema.get("type", "any"))
