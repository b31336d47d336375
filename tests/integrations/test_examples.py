import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.stock_check import ANSWER, assert_all_valid, stock_checker

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize("example", ["plain_loop.py", "strands_agent.py", "langchain_agent.py"])
def test_the_agent_outlives_its_window_and_finds_an_early_detail(example):
    with stock_checker(window=8_000) as model:
        settings = {"AGENT_MODEL": "test-model", "OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "unused"}
        run = subprocess.run(
            [sys.executable, EXAMPLES / example], env=os.environ | settings, capture_output=True, text=True
        )
    assert run.returncode == 0, run.stderr
    assert "Handoff (" in run.stdout
    assert ANSWER in run.stdout
    assert model.answered == model.calls
    assert_all_valid(model)
