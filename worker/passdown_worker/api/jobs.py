"""The routes under /v1/jobs."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import PlainTextResponse
from pydantic import BaseModel

from passdown.formats.names import TARGETS
from passdown.jobs.models import FailureLog, JobStatus, State
from passdown_worker.api.errors import documented
from passdown_worker.api.responses import json_response
from passdown_worker.api.service import CurrentService, Service
from passdown_worker.api.submission import Submission, decode_submission, read_body
from passdown_worker.terminal import printable
from passdown_worker.views import JobView, SearchView, job_view, search_view, why_no_handoff

MAX_WAIT_SECONDS = 600

router = APIRouter(prefix="/v1/jobs", tags=["jobs"], responses=documented(401, 422, 503))

Wait = Annotated[
    float,
    Query(ge=0, le=MAX_WAIT_SECONDS, description="Seconds to hold the request while the job is unfinished."),
]
To = Annotated[
    str | None, Query(pattern=f"^({'|'.join(TARGETS)})$", description="The format of the new session.")
]


class Markdown(PlainTextResponse):
    media_type = "text/markdown"


class JobList(BaseModel):
    jobs: list[JobStatus]


@router.post(
    "",
    status_code=202,
    response_model=JobView,
    responses=documented(400, 413),
    # The route reads its own body, so that the size is checked first and decoding leaves the event loop.
    openapi_extra={
        "requestBody": {
            "required": True,
            "content": {"application/json": {"schema": Submission.model_json_schema()}},
        }
    },
)
async def submit_job(request: Request, service: CurrentService, wait: Wait = 0, to: To = None) -> Response:
    """Queue a session. Sending the same session and options again gives the same job."""
    job_id = await _submit(request, service)
    status = await service.wait(job_id, wait, request)
    return await _job_response(service, status, to, 202, {"Location": f"{router.prefix}/{status.id}"})


@router.get("")
async def list_jobs(
    service: CurrentService, state: State | None = None, limit: Annotated[int, Query(ge=1, le=1_000)] = 50
) -> JobList:
    """The newest jobs, without their handoffs."""
    return JobList(jobs=await service.client.jobs(state, limit))


@router.get("/{id}", response_model=JobView, responses=documented(404))
async def get_job(
    id: str, request: Request, service: CurrentService, wait: Wait = 0, to: To = None
) -> Response:
    """The job and, once it has one, its handoff. A wait on a superseded job answers with its successor."""
    return await _job_response(service, await service.wait(id, wait, request), to)


@router.get("/{id}/document", response_class=Markdown, responses=documented(404, 409))
async def get_document(id: str, request: Request, service: CurrentService, wait: Wait = 0) -> Markdown:
    """The handoff as Markdown. The `Passdown-State` header says `succeeded` or `degraded`."""
    status = await service.wait(id, wait, request)
    if not status.state.has_handoff:
        raise HTTPException(409, why_no_handoff(status))
    handoff = await service.client.job(status.id).result(timeout=0)
    return Markdown(printable(handoff.document), headers={"Passdown-State": status.state})


@router.get("/{id}/failure", response_model=FailureLog, responses=documented(404))
async def get_failure(id: str, service: CurrentService) -> Response:
    """Why the job failed or degraded."""
    log = await service.client.job(id).failure()
    if log is None:
        raise HTTPException(404, f"job {id} has no failure log")
    return json_response(log.model_dump(mode="json"))


@router.get("/{id}/search", response_model=SearchView, responses=documented(404))
async def search_session(
    id: str,
    service: CurrentService,
    q: Annotated[str, Query(min_length=1, description="Words, a path or an identifier.")],
    limit: Annotated[int, Query(ge=1, le=50)] = 5,
) -> Response:
    """Ranked, redacted passages of the old session and of those before it."""
    return json_response(search_view(await service.client.search(id, q, limit)).model_dump())


@router.get("/{id}/messages/{citation}", response_class=PlainTextResponse, responses=documented(404))
async def get_message(id: str, citation: str, service: CurrentService) -> str:
    """One whole, redacted message of the old session: `12`, or `g1%2312` for `g1#12`."""
    return printable(await service.client.show(id, citation))


@router.post("/{id}/cancel", response_model=JobView, responses=documented(404, 409))
async def cancel_job(id: str, service: CurrentService) -> Response:
    """Stop a queued or running job."""
    await service.client.job(id).cancel()
    return await _job_response(service, await service.client.job(id).status())


@router.post("/{id}/retry", response_model=JobView, responses=documented(404, 409))
async def retry_job(id: str, service: CurrentService) -> Response:
    """Run a failed, degraded or cancelled job again."""
    await service.client.job(id).retry()
    return await _job_response(service, await service.client.job(id).status())


@router.delete("/{id}", status_code=204, responses=documented(404))
async def delete_job(id: str, service: CurrentService) -> None:
    """Remove a job with its session, handoff and failure log."""
    await service.client.job(id).delete()


async def _submit(request: Request, service: Service) -> str:
    """A function of its own, so that the session is freed before any wait."""
    body = await read_body(request)
    async with service.decoding:
        session, options = await run_in_threadpool(decode_submission, body)
        return (await service.client.submit(session, **options)).id


async def _job_response(
    service: Service,
    status: JobStatus,
    to: str | None = None,
    status_code: int = 200,
    headers: dict[str, str] | None = None,
) -> Response:
    handoff = await service.client.job(status.id).result(timeout=0) if status.state.has_handoff else None
    return json_response(job_view(status, handoff, to).to_json(), status_code, headers)
