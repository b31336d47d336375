"""The API's bearer token: from the environment, or generated once and saved."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from pydantic import SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from passdown.errors import SettingError

TOKEN_FILE = "api-token"


class ApiSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="PASSDOWN_", env_ignore_empty=True)

    api_token: SecretStr | None = None

    @field_validator("api_token")
    @classmethod
    def _fits_in_a_header(cls, token: SecretStr | None) -> SecretStr | None:
        if token is None:
            return None
        # A secret made with `echo` ends in a newline that no client could send.
        text = token.get_secret_value().strip()
        if not (text and text.isascii() and text.isprintable()):
            raise ValueError("must be printable ASCII")
        return SecretStr(text)


def saved_token(home: Path) -> str:
    """The token kept in `home`, readable by its owner alone. The first call makes it."""
    path = home / TOKEN_FILE
    if not path.exists():
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=home) as draft:
            draft.write(secrets.token_urlsafe(32) + "\n")
            draft.flush()
            # A link never overwrites, so servers that start together agree on one token.
            with suppress(FileExistsError):
                os.link(draft.name, path)
    token = path.read_text().strip()
    if not token:
        raise SettingError(f"{path} is empty: delete it, or set PASSDOWN_API_TOKEN")
    return token
