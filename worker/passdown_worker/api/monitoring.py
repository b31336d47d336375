"""What probes, autoscalers and Prometheus read."""

import structlog
from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel, Field

from passdown.errors import StoreError
from passdown_worker.api.errors import documented
from passdown_worker.api.service import CurrentService
from passdown_worker.metrics import exposition

router = APIRouter(tags=["monitoring"], responses=documented(503))


class Health(BaseModel):
    status: str = "ok"


class FleetView(BaseModel):
    workers: int = Field(description="Live workers.")
    queued: int
    running: int
    backlog: int = Field(description="Queued plus running: the figure to scale workers on.")
    oldest_queued_seconds: float


# Not async, so that it runs in the framework's threads and never queues behind the jobs' store calls.
@router.get("/health")
def health(service: CurrentService) -> Health:
    """Whether the store answers. It needs no token."""
    try:
        service.client.sync.store.read()
    except StoreError as error:
        # The cause names the store's address, which is for the log and not for whoever asks.
        structlog.get_logger().warning("unhealthy", error=str(error))
        raise HTTPException(503, "the store does not answer") from None
    return Health()


@router.get("/v1/fleet", responses=documented(401))
async def get_fleet(service: CurrentService) -> FleetView:
    """The workers and the backlog."""
    fleet = await service.client.fleet()
    return FleetView(
        workers=len(fleet.workers),
        queued=fleet.queued,
        running=fleet.running,
        backlog=fleet.queued + fleet.running,
        oldest_queued_seconds=fleet.oldest_queued_seconds,
    )


@router.get("/metrics", response_class=PlainTextResponse, responses=documented(401))
async def get_metrics(service: CurrentService) -> Response:
    """Prometheus metrics of the whole fleet."""
    return Response(exposition(await service.client.fleet()), media_type=CONTENT_TYPE_PLAIN_0_0_4)
