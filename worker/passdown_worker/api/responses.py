"""JSON responses that stay data wherever they are opened."""

import json
from collections.abc import Mapping

from fastapi import Response


def json_response(
    value: object, status_code: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    # ASCII escapes keep a session's control characters out of the terminal that runs curl.
    return Response(json.dumps(value, separators=(",", ":")), status_code, headers, "application/json")
