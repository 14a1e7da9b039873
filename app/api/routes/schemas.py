"""/models/{id}/schema"""

from typing import Any

from fastapi import APIRouter

from app.api.http.openapi import ModelReference
from app.api.predict.row_schema import row_schema
from app.api.service import ServiceDep

router = APIRouter(tags=["predictions"])


@router.get("/models/{id}/schema", summary="Read the JSON Schema of one row")
def get_row_schema(id: ModelReference, service: ServiceDep) -> dict[str, Any]:
    """Its example holds typical values, and can be sent as it is."""
    return row_schema(service.cache.load(id).model)
