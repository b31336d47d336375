"""A client that is in use while its process forks, as under multiprocessing or a pre-forking server."""

import subprocess
import sys


def test_a_busy_client_works_on_both_sides_of_a_fork_at_any_line(client, pytestconfig):
    command = [sys.executable, "-m", "tests.support.forking"]
    ran = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)

    assert ran.returncode == 0, ran.stderr
    children = int(ran.stdout)
    assert children > 200
    # One job from each child, and two from the parent.
    assert len(client.jobs(limit=10_000)) == children + 2
    assert len(client.jobs("cancelled")) == 1
