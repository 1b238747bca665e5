"""The Lambda entry point of the hosted console, behind an API Gateway HTTP API.

It has the same pages and routes as `replydesk serve`, but staff sign in with OpenID Connect.
"""

import json
import os
from functools import cache
from typing import Any

from fastapi import FastAPI
from mangum import Mangum

from replydesk.runtime import telemetry
from replydesk.runtime.services import deployed_services
from replydesk_admin.console.app import build_app
from replydesk_admin.console.console_request import ConsoleConfig
from replydesk_admin.console.hosted import sign_in
from replydesk_admin.console.hosted.guard import MAX_FILE_BYTES, SessionGuard
from replydesk_admin.console.hosted.provider import IdentityProvider

_MAX_RESPONSE_BYTES = 6 * 2**20
_TOO_LARGE = {
    "statusCode": 413,
    "headers": {"content-type": "application/json"},
    "body": json.dumps({"detail": "The answer is over Lambda's 6 MB. Ask for less, or ask your engineer to fetch it."}),
}


def handler(event: dict[str, Any], context: Any) -> dict[str, Any]:
    with telemetry.invocation(context):
        answer = Mangum(deployed_app(), lifespan="off")(event, context)
    # Lambda fails an invocation whose response is too large, and the gateway then says only "Internal Server Error".
    return answer if len(json.dumps(answer)) <= _MAX_RESPONSE_BYTES else _TOO_LARGE


@cache
def deployed_app() -> FastAPI:
    address, stack = os.environ["REPLYDESK_CONSOLE_URL"], os.environ["POWERTOOLS_SERVICE_NAME"]
    site = ConsoleConfig(deployed_services(), stack=stack, hosted=True, max_file_bytes=MAX_FILE_BYTES)
    app = build_app(site, SessionGuard(address), sign_in.router)
    app.state.provider = IdentityProvider(
        issuer=os.environ["REPLYDESK_OIDC_ISSUER"],
        client_id=os.environ["REPLYDESK_OIDC_CLIENT_ID"],
        secret_name=os.environ["REPLYDESK_OIDC_CLIENT_SECRET"],
        callback=address + sign_in.CALLBACK,
        always_ask=os.environ["REPLYDESK_CONSOLE"] == "cognito",
    )
    return app
