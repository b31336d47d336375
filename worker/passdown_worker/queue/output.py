"""Copies of handoffs and failure logs in `PASSDOWN_OUTPUT_DIR`."""

import tempfile
from pathlib import Path

import structlog

from passdown.errors import SettingError
from passdown.handoff.result import decode_handoff
from passdown.jobs.layout import Blob
from passdown.jobs.models import FailureLog
from passdown.jobs.record import unpack, unpack_failure
from passdown.jobs.stores.protocol import Store

log = structlog.get_logger()


class OutputFolder:
    def __init__(self, folder: Path | None) -> None:
        self._folder = folder and folder.expanduser()
        if self._folder:
            try:
                self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=self._folder).close()
            except OSError as error:
                raise SettingError(
                    f"PASSDOWN_OUTPUT_DIR: cannot write to {folder}: {error.strerror}"
                ) from None

    def write(self, job_id: str, document: str | None, failure: FailureLog | None) -> None:
        """The store has the result too, so a file that cannot be written does not fail the job."""
        if self._folder:
            try:
                _replace(self._folder / f"{job_id}.md", document)
                _replace(
                    self._folder / f"{job_id}.failure.json",
                    failure.model_dump_json(indent=2) if failure else None,
                )
            except OSError as error:
                log.error("cannot write to the output folder", job=job_id, error=str(error))

    def copy_from(self, store: Store, job_id: str) -> None:
        """Make the files say what the store says."""
        if self._folder:
            handoff, failure = store.read(Blob.HANDOFF.of(job_id), Blob.FAILURE.of(job_id))[1]
            self.write(
                job_id,
                decode_handoff(unpack(handoff)).document if handoff else None,
                unpack_failure(failure),
            )


def _replace(path: Path, text: str | None) -> None:
    """By rename, so that a reader never sees half a file."""
    if text is None:
        path.unlink(missing_ok=True)
        return
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".draft-") as folder:
        draft = Path(folder, "draft")
        draft.touch(0o600)
        draft.write_text(text, encoding="utf-8")
        draft.replace(path)
