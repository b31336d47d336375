from prometheus_client.parser import text_string_to_metric_families

from tests.support.commands import ROOT


def scrape(server):
    families = text_string_to_metric_families(server.http.get("/metrics").text)
    return {
        " ".join([sample.name.removeprefix("passdown_"), *sample.labels.values()]): sample.value
        for family in families
        for sample in family.samples
    }


def test_a_job_moves_the_counters_by_what_it_cost(api):
    before = scrape(api)
    body = {"messages": [{"role": "user", "content": "Count me."}]}
    report = api.http.post("/v1/jobs?wait=90", json=body).json()["report"]
    api.http.post("/v1/jobs", json=body)
    after = scrape(api)
    expected = {
        "jobs_submitted_total": 1,
        "jobs_repeated_total": 1,
        "jobs_finished_total succeeded": 1,
        "jobs_finished_total degraded": 0,
        "model_requests_total": 1,
        "model_failures_total": 0,
        "model_input_tokens_total": report["input_tokens"],
        "model_output_tokens_total": report["output_tokens"],
        "handoff_seconds_count": 1,
        "handoff_seconds_bucket +Inf": 1,
    }
    assert {name: after[name] - before[name] for name in expected} == expected
    assert report["input_tokens"] > 0
    assert after["workers"] == 1


def test_the_backlog_has_a_depth_and_an_age(idle_api):
    before = scrape(idle_api)
    idle_api.http.post("/v1/jobs", json={"messages": [{"role": "user", "content": "Queue me."}]})
    after = scrape(idle_api)
    assert (
        after["jobs_queued"] == before["jobs_queued"] + 1 == idle_api.http.get("/v1/fleet").json()["backlog"]
    )
    assert after["oldest_queued_seconds"] > 0
    assert after["workers"] == 0


def test_every_metric_is_documented(idle_api):
    page = (ROOT / "docs/operations.md").read_text()
    families = text_string_to_metric_families(idle_api.http.get("/metrics").text)
    assert [family.name for family in families if f"`{family.name}" not in page] == []
