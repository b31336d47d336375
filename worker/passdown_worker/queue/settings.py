"""A worker's own settings."""

from pathlib import Path

from pydantic import Field

from passdown.settings import Settings


class WorkerSettings(Settings):
    concurrency: int = Field(default=200, ge=1, le=10_000)
    """The most jobs at once."""
    in_flight_mib: int = Field(default=640, ge=1)
    """The most session data at once."""
    job_deadline: float = Field(default=3_600, gt=0)
    """Seconds that a job may spend running, and waiting to retry, before it gives up on the model."""
    output_dir: Path | None = None
    """Also write each handoff and failure log there."""
