"""/models/{id}/plots"""

from typing import Annotated

from fastapi import APIRouter, Path, Response
from starlette.concurrency import run_in_threadpool

from app.api.http.bodies import in_helper
from app.api.http.openapi import ModelReference
from app.api.routes.results import history_of
from app.api.service import ServiceDep
from app.plots.gallery import ImageFormat, PlotName, plot_history, plot_model

router = APIRouter(tags=["findings"])

MEDIA_TYPES = {"svg": "image/svg+xml", "png": "image/png"}
# An SVG that is opened by itself is a document, with users' names in it.
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
}


@router.get(
    "/models/{id}/plots/{name}.{format}",
    summary="Draw a plot",
    response_class=Response,
    responses={200: {"content": {media_type: {} for media_type in MEDIA_TYPES.values()}}},
)
async def get_plot(
    id: ModelReference,
    name: Annotated[PlotName, Path(openapi_examples={"demo": {"value": "fit"}})],
    format: Annotated[ImageFormat, Path(openapi_examples={"demo": {"value": "png"}})],
    service: ServiceDep,
) -> Response:
    """`mse-history` works while the job runs; `search` needs a model that had a search."""
    # In a helper process: Matplotlib would hold the server's GIL, and stay in its memory.
    if name == "mse-history":
        history = await run_in_threadpool(history_of, service, id)
        image = await in_helper(plot_history, history, format)
    else:
        loaded = await service.cache.get(id)
        image = await in_helper(plot_model, loaded.model, name, format)
    return Response(image, headers=_HEADERS, media_type=MEDIA_TYPES[format])
