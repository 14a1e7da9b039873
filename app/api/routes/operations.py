"""/health, /ready and /metrics."""

from typing import Literal

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel

from app.api.http.metrics import exposition
from app.api.service import ServiceDep

router = APIRouter(tags=["operations"])


class Health(BaseModel):
    status: Literal["ok"] = "ok"


@router.get("/health", summary="Check that the process is alive")
async def get_health() -> Health:
    return Health()


@router.get("/ready", summary="Check that the database and the file store can be reached")
def get_readiness(service: ServiceDep) -> Health:
    service.store.catalogue.generation()
    service.store.files.check()
    return Health()


@router.get("/metrics", summary="Read Prometheus metrics", response_class=PlainTextResponse)
def get_metrics(service: ServiceDep) -> PlainTextResponse:
    return PlainTextResponse(exposition(service.store.models), media_type=CONTENT_TYPE_PLAIN_0_0_4)
