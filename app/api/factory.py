"""Puts the routes and the middleware together."""

from importlib.metadata import version
from typing import NoReturn

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from app.api.http.middleware import RequestMiddleware
from app.api.http.openapi import PROBLEM_RESPONSES, complete_document
from app.api.routes import (
    aliases,
    datasets,
    models,
    oip,
    operations,
    plots,
    predictions,
    results,
    schemas,
    transfer,
    web,
)
from app.api.service import Service
from app.settings import Settings

# A router gives its routes their whole paths, with no prefix: metrics are labelled by them.
ROUTERS = [
    datasets.router,
    models.router,
    transfer.router,
    predictions.router,
    schemas.router,
    results.router,
    plots.router,
    aliases.router,
    operations.router,
    oip.router,
    oip.direct_router,
    web.router,
]


def create_app(settings: Settings) -> ASGIApp:
    service = Service(settings)
    app = RequestMiddleware(create_api(service), service)
    if settings.allowed_origins:
        return _with_cors(app, settings.allowed_origins)
    return app


def _with_cors(app: ASGIApp, origins: list[str]) -> ASGIApp:
    cors = CORSMiddleware(
        app,
        allow_origins=origins,
        allow_methods=["*"],
        allow_headers=["*"],
        expose_headers=["Content-Disposition", "Location", "Retry-After", "X-Request-ID"],
    )

    async def by_origin(scope: Scope, receive: Receive, send: Send) -> None:
        """Any other origin goes straight to `app`, which refuses even its preflight."""
        headers = dict(scope.get("headers", ()))
        origin = headers.get(b"origin", b"").decode("latin-1")
        if origin in origins:
            await cors(scope, receive, send)
        else:
            await app(scope, receive, send)

    return by_origin


def create_api(service: Service) -> FastAPI:
    """The routes alone. They answer only behind the middleware."""
    api = FastAPIOffline(
        title="Ordinate",
        summary="Turns a table into a regression model that you can trust in production.",
        description="On `ordinate serve --demo` the examples work as they stand. Cancelling and "
        "importing need one step first, which their descriptions give.",
        version=version("ordinate"),
        lifespan=lambda _: service.running(),
        redoc_url=None,
        static_url="/docs/assets",
        swagger_ui_parameters={"defaultModelsExpandDepth": 0, "validatorUrl": None},
        responses=PROBLEM_RESPONSES,
        separate_input_output_schemas=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys(
            (Exception, HTTPException, RequestValidationError), _leave_to_middleware
        ),
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
    )
    for router in ROUTERS:
        api.include_router(router)
    complete_document(api)
    return api


async def _leave_to_middleware(_request: Request, error: Exception) -> NoReturn:
    raise error
