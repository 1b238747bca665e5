"""The OpenAPI page, rendered here from the same document that `/openapi.json` serves, so that it works offline."""

import json
from typing import Any

from fastapi import APIRouter, Request, Response

from replydesk_admin.console.site import Visiting

router = APIRouter()


@router.get("/docs")
def reference(visit: Visiting, request: Request) -> Response:
    origin = str(request.base_url).rstrip("/")
    return visit.page("reference.html", api=request.app.openapi(), type_name=_name, origin=origin, example=_example)


def _example(route: dict[str, Any], schemas: dict[str, Any]) -> str:
    """The least body that the route takes."""
    fields = schemas[_name(route["requestBody"]["content"]["application/json"]["schema"])]["properties"]
    return json.dumps({name: field["examples"][0] for name, field in fields.items() if "examples" in field})


def _name(schema: dict[str, Any]) -> str:
    match schema:
        case {"$ref": str(target)}:
            return target.rpartition("/")[2]
        case {"anyOf": options}:
            return " | ".join(map(_name, options))
        case {"enum": values}:
            return " | ".join(f'"{value}"' for value in values)
        case {"items": item}:
            return f"{_name(item)}[]"
        case {"additionalProperties": dict(value)}:
            return f"{{string: {_name(value)}}}"
    return str(schema.get("format") or schema.get("type", "any"))
