"""A scripted model that does the examples' task: it reads aisles, searches for one bin, and answers."""

from tests.support.model_server import ModelServer, tool_call
from tests.support.provider_rules import violations

ANSWER = "bin A1-B7: 60 units"


def stock_checker(aisles=12, search=True, **options):
    """Its last reply is the search's result."""
    script = [tool_call("read_aisle", {"aisle": aisle}) for aisle in range(1, aisles + 1)]
    if search:
        script += [tool_call("passdown_search", {"query": "A1-B7:"}), _repeat_result]
    return ModelServer(script=script, default="Done.", **options)


def assert_all_valid(model):
    assert [problem for request in model.requests for problem in violations(request, "openai")] == []


def _repeat_result(request):
    return str(request["messages"][-1]["content"])
