"""Parses, writes and validates a request's JSON, with errors in the user's terms."""

import codecs
from typing import Any, TypeVar

import orjson
from pydantic import BaseModel, ValidationError

from app.api.http.problems import invalid_request, too_deep
from app.errors import InvalidInput

Document = TypeVar("Document", bound=BaseModel)


def parse_json(content: bytes, subject: str = "The body") -> Any:
    try:
        return orjson.loads(content.removeprefix(codecs.BOM_UTF8))
    except orjson.JSONDecodeError as error:
        raise InvalidInput(
            "invalid_json",
            f"{subject} is not valid JSON: {error.msg} at line {error.lineno}, column "
            f"{error.colno}. Check its quotes and brackets; NaN and Infinity are not JSON.",
        ) from None


def dump_json(document: object, option: int | None = None) -> bytes:
    """Of what came from `parse_json`, which accepts more depth than can be written."""
    try:
        return orjson.dumps(document, option=option)
    except orjson.JSONEncodeError:
        raise too_deep() from None


def validate(document: object, schema: type[Document]) -> Document:
    try:
        # By way of text, because Pydantic bounds the depth of JSON that it parses itself.
        return schema.model_validate_json(dump_json(document))
    except ValidationError as error:
        if error.errors()[0]["type"] == "json_invalid":
            raise too_deep() from None
        raise invalid_request(error, document) from None
