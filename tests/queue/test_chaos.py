from concurrent.futures import ThreadPoolExecutor

from benchmarks.chaos import SETUPS, Plan, run


def test_every_job_ends_once_through_kills_freezes_and_model_faults():
    plan = Plan(jobs=80, workers=2, disruptions=2, redis_kills=1, seconds_between=1, drain_seconds=120)
    # Side by side, since both mostly wait for leases to run out.
    with ThreadPoolExecutor() as pool:
        for tally in pool.map(lambda setup: run(setup, plan), SETUPS):
            assert tally.faults == 0
            assert tally.succeeded + tally.degraded == plan.jobs
