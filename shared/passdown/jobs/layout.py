"""The name of everything in a store. Changing one changes the stored format."""

from enum import StrEnum

URGENT_QUEUE = "urgent"
NORMAL_QUEUE = "normal"
QUEUES = (URGENT_QUEUE, NORMAL_QUEUE)
"""In the order that workers take from them."""

THROTTLE = "throttle"

# Indexes, and what each is scored by.
ALL_JOBS = "all"
"""When created, as is each state's."""
DUE = "due"
"""When a job that is waiting to retry is due."""
EXPIRY = "expiry"
"""When a finished job expires."""
LEASES = "leases"
"""When a worker's lease ends."""


class Blob(StrEnum):
    """What a job holds beside its record. Each is compressed JSON."""

    SESSION = "session"
    HANDOFF = "handoff"
    FAILURE = "failure"
    PROGRESS = "progress"

    def of(self, job_id: str) -> str:
        return f"{self}:{job_id}"


def job(job_id: str) -> str:
    return f"job:{job_id}"


def worker(worker_id: str) -> str:
    return f"worker:{worker_id}"


def same_content(digest: str) -> str:
    """Holds the id of the newest job with this content and these options."""
    return f"content:{digest}"


def same_session(session_id: str) -> str:
    """Holds the id of the newest job with this `session_id`."""
    return f"newest:{session_id}"


def in_state(state: str) -> str:
    return f"state:{state}"


def sent_to(queue: str) -> str:
    """The index of jobs whose message is on this queue, by when it was sent."""
    return f"sent:{queue}"


def owned_by(worker_id: str) -> str:
    return f"owned:{worker_id}"
