"""The OpenAPI page, rendered here from the same document that `/openapi.json` serves, so that it works offline."""

from typing import Any

from fastapi import APIRouter, Request, Response

from replydesk_admin.console.site import Visiting

router = APIRouter()

Schema = dict[str, Any]


@router.get("/docs")
def reference(visit: Visiting, request: Request) -> Response:
    document = request.app.openapi()
    routes = [
        _route(method, path, operation)
        for path, operations in document["paths"].items()
        for method, operation in operations.items()
    ]
    types = {name: _type(schema) for name, schema in document["components"]["schemas"].items()}
    return visit.page("reference.html", routes=routes, types=types, origin=str(request.base_url).rstrip("/"))


def _route(method: str, path: str, operation: Schema) -> dict[str, Any]:
    status, success = next(iter(operation["responses"].items()))
    return {
        "method": method.upper(),
        "path": path,
        "about": operation["description"],
        "fields": [_field(each["name"], each["schema"], each["required"]) for each in operation.get("parameters", [])],
        "body": _content(operation["requestBody"]) if "requestBody" in operation else None,
        "status": status,
        "returns": _content(success),
    }


def _type(schema: Schema) -> dict[str, Any]:
    fields = [_field(name, each, required=False) for name, each in schema.get("properties", {}).items()]
    return {"fields": fields, "values": schema.get("enum", [])}


def _field(name: str, schema: Schema, required: bool) -> dict[str, Any]:
    default = f"Default {schema['default']}." if schema.get("default") else ""
    notes = [schema.get("description", ""), "Required." if required else "", default]
    return {"name": name, "type": _name(schema), "about": " ".join(filter(None, notes))}


def _content(message: Schema) -> str:
    return _name(message["content"]["application/json"]["schema"])


def _name(schema: Schema) -> str:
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
    return str(schema.get("format") or schema["type"])
