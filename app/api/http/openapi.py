"""The OpenAPI document: what FastAPI cannot see of routes that read their own bodies."""

from collections.abc import Mapping
from typing import Annotated, Any

from fastapi import FastAPI, Path
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from app.api.http.problems import MEDIA_TYPE, ProblemDetails

# What `ordinate serve --demo` holds, so that every example works there. The examples that delete
# have things of their own, and leave the others working.
DEMO = "cars"
DEMO_SPARE = "spare"
DEMO_ALIAS = "staging"

ModelReference = Annotated[
    str, Path(description="A model's ID, or an alias.", openapi_examples={"demo": {"value": DEMO}})
]
SPARE_EXAMPLE: Any = {"demo": {"value": DEMO_SPARE}}

_FILE = {"type": "string", "format": "binary"}
_REFERENCE = "#/components/schemas/{model}"
_referenced: list[type[BaseModel]] = []


def schema_of(model: type[BaseModel]) -> dict[str, str]:
    """A reference to the model's schema, which is worked out only when the document is."""
    _referenced.append(model)
    return {"$ref": _REFERENCE.format(model=model.__name__)}


def json_content(model: type[BaseModel], examples: Mapping[str, object]) -> dict[str, Any]:
    named = {name: {"value": value} for name, value in examples.items()}
    return {"application/json": {"schema": schema_of(model), "examples": named}}


def form_content(**fields: object) -> dict[str, Any]:
    form = {"type": "object", "required": ["file"], "properties": {"file": _FILE, **fields}}
    # Swagger UI would otherwise join a list's items with commas.
    encoding = {name: {"explode": True} for name in fields}
    return {"multipart/form-data": {"schema": form, "encoding": encoding}}


def file_content(csv_example: str) -> dict[str, Any]:
    return {
        "text/csv": {"schema": {"type": "string"}, "example": csv_example},
        **form_content(),
        "application/octet-stream": {"schema": _FILE},
    }


def request_body(content: dict[str, Any]) -> dict[str, Any]:
    """For a route's `openapi_extra`."""
    return {"requestBody": {"required": True, "content": content}}


_PROBLEM = {MEDIA_TYPE: {"schema": schema_of(ProblemDetails)}}
PROBLEM_RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "Refused.", "content": _PROBLEM},
    "503": {"description": "The store is away or full.", "content": _PROBLEM},
}


def complete_document(api: FastAPI) -> None:
    """Has the document, once it is asked for, gain the referenced schemas and the key."""
    generate = api.openapi

    def openapi() -> dict[str, Any]:
        document = generate()
        if "security" not in document:
            _add_components(document)
        return document

    api.openapi = openapi  # type: ignore[method-assign]


def _add_components(document: dict[str, Any]) -> None:
    models = [(model, "validation") for model in _referenced]
    _, found = models_json_schema(models, ref_template=_REFERENCE)  # type: ignore[arg-type]
    components = document["components"]
    components["schemas"] = dict(sorted((components["schemas"] | found["$defs"]).items()))
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    # The empty choice stands for a server with no key.
    document["security"] = [{"key": []}, {}]
