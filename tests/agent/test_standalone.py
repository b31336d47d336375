import json
import stat

import pytest

from passdown.errors import InputError, ModelError, SettingError
from passdown.settings import load
from passdown_worker import create_migration_agent, generate_migration_doc, log_migration_error
from passdown_worker.agent import check_model
from passdown_worker.agent.settings import ModelSettings
from tests.support.chats import user
from tests.support.model_server import error
from tests.support.narrating import WORK, WRITTEN, sent, settings_for

SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


@pytest.fixture
def model(server, monkeypatch):
    for name, value in server.environment.items():
        monkeypatch.setenv(name, value)
    return server


def test_a_document_comes_from_the_environments_model(model):
    document = generate_migration_doc(WORK)
    assert document.startswith("# Passdown handoff") and WRITTEN in document


def test_with_no_model_a_document_is_facts_only_and_an_agent_is_refused():
    assert "Facts only" in generate_migration_doc(WORK)
    with pytest.raises(SettingError, match="PASSDOWN_MODEL"):
        create_migration_agent()


def test_an_agent_has_no_tools_and_remembers_no_session(model):
    agent = create_migration_agent()
    agent.migrate(WORK)
    agent.migrate([user("Something else.")])
    assert "tools" not in model.requests[1] and "invoice" not in sent(model.requests[1])


def test_a_failure_is_logged_and_then_raised(model, home):
    model.default = error(402, "No funds")
    with pytest.raises(ModelError, match="No funds") as raised:
        generate_migration_doc(WORK)
    (path,) = (home / "logs").iterdir()
    assert str(path) in str(raised.value)
    assert len(json.loads(path.read_text())["history"]) == len(WORK)


def test_a_log_that_cannot_be_written_does_not_hide_the_cause(model, home):
    model.default = error(402, "No funds")
    home.write_text("a file in the way")
    with pytest.raises(ModelError, match=r"No funds.*could not be written"):
        generate_migration_doc(WORK)


def test_a_bad_budget_is_refused_in_one_line():
    with pytest.raises(InputError, match=r"\A[^\n]*budget[^\n]*\Z"):
        generate_migration_doc(WORK, budget=10)


def test_logs_are_distinct_private_and_redacted():
    leaky = [user(f"key {SECRET}")]
    paths = {
        log_migration_error(leaky, ValueError(SECRET), leaky, user_prompt=f"Go {SECRET}") for _ in range(20)
    }
    assert len(paths) == 20
    path = paths.pop()
    log = json.loads(path.read_text())
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert SECRET not in path.read_text()
    assert log["error"].startswith("ValueError") and log["user_prompt"].startswith("Go ")
    assert log["history"][0]["content"] == log["agent_messages"][0]["content"]


def test_a_history_that_cannot_be_read_is_logged_all_the_same():
    text = log_migration_error([{"odd": f"kept {SECRET}"}], ValueError("boom")).read_text()
    assert "kept" in text and "boom" in text and SECRET not in text


@pytest.mark.parametrize(
    ("name", "value", "named"),
    [
        ("OPENAI_BASE_URL", "localhost:8000", "OPENAI_BASE_URL"),
        ("OPENAI_BASE_URL", "http://me:hunter2", "OPENAI_BASE_URL"),
        ("OPENAI_API_KEY", "hunter2é", "OPENAI_API_KEY"),
        ("PASSDOWN_MODEL_WINDOW", "100", "PASSDOWN_MODEL_WINDOW"),
        ("PASSDOWN_MODEL_SHAPE", "round", "PASSDOWN_MODEL_SHAPE"),
        ("PASSDOWN_MODEL", "some-model", "PASSDOWN_MODEL needs OPENAI_API_KEY"),
    ],
)
def test_a_bad_setting_is_named_and_not_repeated(monkeypatch, name, value, named):
    monkeypatch.setenv(name, value)
    with pytest.raises(SettingError, match=f"^{named}") as raised:
        load(ModelSettings)
    assert "hunter2" not in str(raised.value)


def test_the_model_check_says_what_it_found(server):
    server.listing = {"max_model_len": 32_768}
    server.script += [error(401, "Wrong key"), error(400, "Use 'max_completion_tokens' instead.")]
    assert check_model(settings_for(server)) == (False, "test-model: HTTP 401: Wrong key")
    assert check_model(settings_for(server)) == (True, "test-model answers; its window is 32768 tokens")
    assert check_model(ModelSettings()).ok and server.calls == 3
