"""What an operator can set, through `ORDINATE_*` environment variables."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import PositiveFloat, PositiveInt, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

MEGABYTE = 2**20


class Settings(BaseSettings):
    """docs/operating.md explains each one."""

    model_config = SettingsConfigDict(
        env_prefix="ORDINATE_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    store: str = "./models"
    database_url: SecretStr | None = None
    dask_scheduler: str | None = None

    api_key: SecretStr | None = None
    predict_key: SecretStr | None = None
    allowed_origins: Annotated[list[str], NoDecode] = []

    max_upload_mb: PositiveFloat = 4096
    max_json_mb: PositiveFloat = 64
    max_rows: PositiveInt = 5_000_000
    model_cache_mb: PositiveFloat = 1024

    training_slots: PositiveInt | None = None
    max_queue: PositiveInt = 1000
    max_job_seconds: PositiveFloat = 3600
    max_job_memory_mb: PositiveFloat | None = None

    log_format: Literal["text", "json"] = "text"
    access_log: bool = False

    @field_validator("allowed_origins", mode="before")
    @classmethod
    def _split_origins(cls, origins: str | list[str]) -> list[str]:
        if isinstance(origins, str):
            origins = origins.replace(",", " ").split()
        for origin in origins:
            if "://" not in origin or "*" in origin:
                raise ValueError("name each origin in full, such as https://app.example.com")
        return [origin.rstrip("/").lower() for origin in origins]

    @field_validator("api_key", "predict_key")
    @classmethod
    def _trim_key(cls, key: SecretStr | None) -> SecretStr | None:
        """A key taken from a file often ends in a line break, which no header can carry."""
        if key is None:
            return None
        trimmed = key.get_secret_value().strip()
        if not trimmed:
            raise ValueError("a key cannot be blank")
        return SecretStr(trimmed)

    @model_validator(mode="after")
    def _keys_differ(self) -> Self:
        if self.api_key is not None and self.api_key == self.predict_key:
            raise ValueError("ORDINATE_PREDICT_KEY must differ from ORDINATE_API_KEY")
        return self


def samples_folder() -> Path:
    """The sample tables: inside the package when installed from a wheel, else in the checkout."""
    package = Path(__file__).parent
    if (package / "data").is_dir():
        return package / "data"
    return package.parent / "data"
