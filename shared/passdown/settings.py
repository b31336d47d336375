"""Where jobs are stored, and for how long. Each field is a `PASSDOWN_` environment variable."""

from pathlib import Path
from typing import TypeVar, overload
from urllib.parse import urlsplit

from platformdirs import user_data_path
from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from passdown.errors import SettingError

_S = TypeVar("_S", bound=BaseSettings)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="PASSDOWN_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    redis_url: SecretStr | None = None
    """Broker and store. Without it both are files under `home`."""
    redis_prefix: str = Field(default="passdown:", max_length=200)
    """Starts the name of every key and channel."""
    home: Path = Field(default_factory=lambda: user_data_path("passdown"))
    retention_days: float = Field(default=30, gt=0, le=36_500)
    """How long a finished job is kept."""
    store_timeout: float = Field(default=5, gt=0, le=3_600)
    """Seconds to wait for a connection, a reply or a lock."""

    @field_validator("redis_url")
    @classmethod
    def _names_a_redis(cls, url: SecretStr | None) -> SecretStr | None:
        if url is not None and not _is_redis_url(url.get_secret_value()):
            raise ValueError(
                "must look like redis://[USER:PASSWORD@]HOST[:PORT][/DB], or rediss:// for TLS,"
                " with any punctuation in the password percent-encoded"
            )
        return url

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()


def _is_redis_url(url: str) -> bool:
    """An unescaped `/`, `?` or `#` would turn part of a password into the host, which is printed."""
    try:
        parts = urlsplit(url)
        has_address = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    database = parts.path.removeprefix("/") or "0"
    return (
        url.startswith(("redis://", "rediss://"))
        and has_address
        and database.isdecimal()
        and "@" not in parts.query + parts.fragment
    )


@overload
def load() -> Settings: ...
@overload
def load(cls: type[_S]) -> _S: ...
def load(cls: type[BaseSettings] = Settings) -> BaseSettings:
    """Read settings from the environment. An error names the variable, and never repeats its value."""
    try:
        return cls()
    except ValidationError as error:
        problem = error.errors()[0]
        reason = problem["msg"].removeprefix("Value error, ")
        if not problem["loc"]:
            raise SettingError(reason) from None
        name = str(problem["loc"][0])
        # A field with an alias is reported under that, which is the variable's whole name.
        prefix = cls.model_config["env_prefix"] if name in cls.model_fields else ""
        raise SettingError(f"{(prefix + name).upper()}: {reason}") from None
