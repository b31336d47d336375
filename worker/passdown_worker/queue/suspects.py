"""Telling a job that kills workers from the jobs that only ran beside it.

One crash proves nothing, so a job gets less company with each, until it dies alone.
"""

from passdown.jobs.record import Record

_CRASHES_TO_THIN_OUT = 2
_SUSPECTS_AT_ONCE = 16
_CRASHES_TO_RUN_ALONE = 3
# Where workers are often killed from outside, an innocent job can die alone twice, and failing loses it.
_CRASHES_ALONE_TO_FAIL = 4

# An ordinary session is held once while its job waits. A large one is copied, condensed and split.
_ORDINARY_BYTES = 2 * 1024 * 1024
_LARGE_FACTOR = 4


def runs_alone(record: Record) -> bool:
    return record.crashes >= _CRASHES_TO_RUN_ALONE


def is_guilty(record: Record) -> bool:
    return record.crashes_alone >= _CRASHES_ALONE_TO_FAIL


def weight(record: Record, capacity: int) -> int:
    """How many of a worker's bytes in flight the job takes."""
    if runs_alone(record):
        return capacity
    size = record.size + max(0, record.size - _ORDINARY_BYTES) * (_LARGE_FACTOR - 1)
    return max(size, capacity // _SUSPECTS_AT_ONCE) if record.crashes >= _CRASHES_TO_THIN_OUT else size
