"""The bearer token, checked before anything else is read."""

import secrets

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from passdown_worker.api.errors import refusal

# Probes carry no token, and neither page says anything about a job.
PUBLIC_PATHS = frozenset({"/health", "/openapi.json"})


class RequireToken:
    """Middleware rather than a dependency, so that no route can forget it."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._token = token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or scope["path"] in PUBLIC_PATHS or self._is_authorized(scope):
            await self._app(scope, receive, send)
        else:
            message = "send the API token in the header `Authorization: Bearer TOKEN`"
            await refusal(401, message, {"WWW-Authenticate": "Bearer"})(scope, receive, send)

    def _is_authorized(self, scope: Scope) -> bool:
        scheme, _, token = Headers(scope=scope).get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and secrets.compare_digest(token.strip().encode(), self._token)
