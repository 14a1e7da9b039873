"""What training found, beyond the record: the error curve, the trials and the coefficients."""

from fastapi import APIRouter

from app.api.http.openapi import ModelReference
from app.api.service import Service, ServiceDep
from app.engine.model.coefficients import Coefficients
from app.engine.monitor import History
from app.engine.selection.search import SearchResult

router = APIRouter(tags=["findings"])


@router.get("/models/{id}/mse-history", summary="Read the error of each iteration")
def get_history(id: ModelReference, service: ServiceDep) -> History:
    """Readable while the job runs, and after it has failed or been cancelled."""
    return history_of(service, id)


def history_of(service: Service, reference: str) -> History:
    models = service.store.models
    # Read before the status, because becoming ready moves the history into the model's file.
    so_far = models.history_so_far(reference)
    entry = models.get(reference)
    if entry.status == "ready":
        return service.cache.load(entry.id).model.history
    return History.model_validate_json(so_far or "{}")


@router.get("/models/{id}/search", summary="List the trials of a search")
async def get_search(id: ModelReference, service: ServiceDep) -> SearchResult:
    """For `search` and `auto`. A model that tried no alternatives has no trials."""
    loaded = await service.cache.get(id)
    return loaded.model.search or SearchResult(trials=[], best={})


@router.get("/models/{id}/coefficients", summary="Read a linear model's coefficients")
def get_coefficients(id: ModelReference, service: ServiceDep) -> Coefficients:
    """In the data's own units, with standard errors and 95% bounds where they are valid."""
    return service.cache.load(id).model.coefficients()
