import json
import re
import socket
import stat

import httpx
import pytest

from passdown.formats.limits import MAX_BYTES, MAX_MESSAGES
from tests.support.commands import EXAMPLE, ApiServer

HELLO = [{"role": "user", "content": "Hello."}]


@pytest.mark.parametrize("authorization", [None, "Bearer", "Bearer wrong", "Basic test-token", "Bearer é"])
def test_every_route_but_health_needs_the_token(idle_api, authorization):
    headers = {"Authorization": authorization.encode()} if authorization else {}
    with httpx.Client(base_url=idle_api.url, headers=headers, trust_env=False) as stranger:
        paths = stranger.get("/openapi.json").json()["paths"]
        answers = {
            (method, path): stranger.request(method, re.sub(r"\{\w+\}", "1", path)).status_code
            for path, methods in paths.items()
            for method in methods
        }
    assert answers.pop(("get", "/health")) == 200
    assert set(answers.values()) == {401}


def test_without_a_token_one_is_made_saved_for_its_owner_and_kept(home):
    with ApiServer(token="") as first:
        assert first.http.get("/v1/jobs").status_code == 401
        token = (home / "api-token").read_text().strip()
        assert str(home / "api-token") in first.log()
        assert token not in first.log()
    assert stat.S_IMODE((home / "api-token").stat().st_mode) == 0o600
    with ApiServer(token="") as second:
        assert second.http.get("/v1/jobs", headers={"Authorization": f"Bearer {token}"}).status_code == 200


def test_an_oversized_body_is_refused_before_it_is_sent(idle_api):
    head = f"POST /v1/jobs HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {idle_api.token}\r\n"
    with socket.create_connection(idle_api.address, timeout=60) as connection:
        connection.sendall(f"{head}Content-Length: {MAX_BYTES + 1}\r\n\r\n".encode())
        assert connection.recv(4_096).startswith(b"HTTP/1.1 413")


def test_a_body_of_undeclared_length_is_refused_at_the_limit(idle_api):
    answer = idle_api.http.post("/v1/jobs", content=(b" " * 2**20 for _ in range(65)))
    assert (answer.status_code, "64 MiB" in answer.json()["error"]) == (413, True)


@pytest.mark.parametrize(
    ("body", "status_code", "named"),
    [
        ("", 400, "empty"),
        ('{"messages": [oops]}', 400, "column 15"),
        (HELLO, 422, "one object"),
        ({}, 422, "messages"),
        ({"messages": []}, 422, "no messages"),
        ({"messages": [*HELLO, {"role": "wizard", "content": "Hi."}]}, 422, "message 2"),
        ({"messages": {"messages": HELLO}, "system": "Be brief."}, 422, "system"),
        ({"messages": HELLO, "format": "xml"}, 422, "xml"),
        ({"messages": HELLO, "budget": 1}, 422, "budget"),
        ({"messages": HELLO, "factsOnly": True}, 422, "factsOnly"),
        ({"messages": HELLO, "base_url": "http://127.0.0.1:1"}, 422, "base_url"),
        ({"messages": HELLO, "output_dir": "/tmp"}, 422, "output_dir"),
        ({"messages": str(EXAMPLE)}, 422, "not valid JSON"),
        ({"messages": HELLO * (MAX_MESSAGES + 1)}, 413, "100,000"),
        ('{"messages": ' + "[" * 5_000, 413, "200 levels"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_body_gets_one_line_and_no_job(idle_api, body, status_code, named):
    before = idle_api.http.get("/v1/fleet").json()["queued"]
    answer = idle_api.http.post("/v1/jobs", content=body if isinstance(body, str) else json.dumps(body))
    assert answer.status_code == status_code, answer.text
    assert named in answer.json()["error"]
    assert idle_api.http.get("/v1/fleet").json()["queued"] == before


def test_without_its_store_it_says_try_again_and_health_names_no_address():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with ApiServer(PASSDOWN_REDIS_URL=f"redis://127.0.0.1:{closed.getsockname()[1]}") as server:
            health, submit = (
                server.http.get("/health"),
                server.http.post("/v1/jobs", json={"messages": HELLO}),
            )
    assert (health.status_code, submit.status_code) == (503, 503)
    assert "127.0.0.1" not in health.text
    assert "retry-after" in submit.headers


def test_text_that_is_no_session_file_is_refused_by_its_field(idle_api):
    answer = idle_api.http.post("/v1/jobs", json={"messages": "Hello."})
    assert answer.status_code == 422 and answer.json()["error"].startswith("messages")
