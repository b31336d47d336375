from concurrent.futures import ThreadPoolExecutor

from passdown import formats
from passdown.jobs.models import JobOptions
from passdown_worker.standalone import LocalRun
from tests.support.model_server import ModelServer
from tests.support.narrating import WORK, pipeline_for, with_line
from tests.support.workers import wait_until


def test_of_many_waiting_jobs_most_read_their_session_again_and_all_end_alike():
    reads = []

    def read():
        reads.append(1)
        return formats.read(WORK)

    reply = with_line("Read `src/billing/totals.py`.", "Wrote `src/invented.py`.")
    with ModelServer(default=reply) as server, ThreadPoolExecutor(80) as pool:
        pipeline = pipeline_for(server)
        server.gate.clear()
        jobs = [pool.submit(pipeline.run, read, JobOptions(), LocalRun()) for _ in range(80)]
        wait_until(lambda: server.waiting == 80, "every request")
        server.gate.set()
        (document,) = {job.result().handoff.document for job in jobs}
    assert 120 < len(reads) < 160
    assert "- Read `src/billing/totals.py`." in document
    assert "invented" not in document
