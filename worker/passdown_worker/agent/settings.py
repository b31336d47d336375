"""The worker's model, from the environment."""

from contextlib import suppress
from typing import Literal, Self, TypeAlias
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from passdown_worker.agent.run import RateLimits

Shape: TypeAlias = Literal["tool-round", "single-message"]

MIN_WINDOW = 2_048
OPENAI_URL = "https://api.openai.com/v1"


class ModelSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="PASSDOWN_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    model: str | None = None
    """Until it is set, no text goes to any model."""
    base_url: str = Field(default=OPENAI_URL, validation_alias="openai_base_url", repr=False)
    api_key: SecretStr | None = Field(default=None, validation_alias="openai_api_key")
    model_window: int | None = Field(default=None, ge=MIN_WINDOW)
    """Tokens. Unset, it is learned from the server."""
    model_shape: Shape = "tool-round"
    """How the transcript is passed, until a server proves unable to take a tool round."""
    model_timeout: float = Field(default=900, gt=0, le=86_400)
    """Seconds after which a request is given up."""
    model_attempts: int = Field(default=8, ge=1)
    """How often one request is tried through passing faults."""
    model_backoff: float = Field(default=0.5, ge=0, le=3_600)
    """Seconds before the first retry. Each later wait doubles."""
    requests_per_minute: int | None = Field(default=None, ge=1)
    tokens_per_minute: int | None = Field(default=None, ge=MIN_WINDOW)

    @property
    def limits(self) -> RateLimits:
        return RateLimits(self.requests_per_minute, self.tokens_per_minute)

    @field_validator("base_url")
    @classmethod
    def _is_http(cls, url: str) -> str:
        # The parser's own complaint could repeat a password.
        with suppress(ValueError):
            parts = urlsplit(url := url.strip())
            if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable():
                return url
        raise ValueError("must be an http:// or https:// address")

    @field_validator("api_key")
    @classmethod
    def _fits_in_a_header(cls, key: SecretStr | None) -> SecretStr | None:
        text = key.get_secret_value().strip() if key else ""
        if not (text.isascii() and text.isprintable()):
            raise ValueError("must be printable ASCII")
        return SecretStr(text) if text else None

    @model_validator(mode="after")
    def _names_a_server(self) -> Self:
        if self.model and not self.api_key and self.base_url == OPENAI_URL:
            raise ValueError("PASSDOWN_MODEL needs OPENAI_API_KEY, or OPENAI_BASE_URL for a local server")
        return self
