"""Tables of ways for a model server to fail."""

import pytest

from tests.support.model_server import Reply
from tests.support.narrating import (
    WRITTEN,
)


def table(**rows):
    return pytest.mark.parametrize("fault", rows.values(), ids=rows)


def inside_a_200(code, message):
    return Reply(body={"error": {"code": code, "message": message}})


def is_written(outcome):
    return outcome.failure is None and not outcome.handoff.facts_only and WRITTEN in outcome.handoff.document
