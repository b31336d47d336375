"""Forks at every line of `passdown.jobs` that a busy client runs, and uses that client in each child.

Run as a program, it prints how many children ran, or exits with the line at which one hung or failed.
"""

import faulthandler
import os
import sys
import threading
import traceback
from pathlib import Path

from passdown.jobs import layout
from passdown.jobs.client import Client
from tests.support.workers import wait_until

_FOLDER = str(Path(layout.__file__).parent)
_HUNG_SECONDS = 30


def use(client, text):
    job = client.submit([{"role": "user", "content": text}])
    job.wait(0.001)
    return job


class Forker:
    def __init__(self, in_child):
        self.forks = {}
        self.failed_at = []
        self._in_child = in_child

    def trace(self, frame, event, _):
        if not frame.f_code.co_filename.startswith(_FOLDER):
            return None
        place = f"{frame.f_code.co_filename}:{frame.f_lineno}"
        forked = threading.Event()
        fork = threading.Thread(target=self._fork, args=(place, forked))
        if not self.failed_at and self.forks.setdefault(place, fork) is fork:
            fork.start()
            # A fork may rightly wait for a lock that this thread holds.
            if forked.wait(0.05):
                fork.join()
        return self.trace

    def _fork(self, place, forked):
        sys.settrace(None)
        if child := os.fork():
            forked.set()
            if os.waitpid(child, 0)[1]:
                self.failed_at.append(place)
            return
        threading.settrace(None)
        faulthandler.dump_traceback_later(_HUNG_SECONDS, exit=True)
        try:
            self._in_child(place)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)


def main():
    # This gets the imports done: a child cannot finish one that another thread had begun.
    with Client() as first:
        job_id = use(first, "first").id
    client = Client(timeout=_HUNG_SECONDS)
    inherited = client.job(job_id)

    def in_child(place):
        inherited.wait(0.001)
        use(client, place)

    def keep_busy():
        job = use(client, "parent")
        woken = threading.Event()
        with client.store.watch(layout.job(job.id), woken.set):
            job.cancel()
            woken.wait()

    forker = Forker(in_child)
    threading.settrace(forker.trace)
    busy = threading.Thread(target=keep_busy)
    busy.start()
    busy.join()
    client.close()
    wait_until(lambda: threading.active_count() == 1, "the listeners and the children to end")
    if forker.failed_at:
        sys.exit(f"a child that was forked at {forker.failed_at[0]} hung or failed")
    print(len(forker.forks))


if __name__ == "__main__":
    main()
