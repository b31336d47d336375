import os
import signal

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# No test may reach the developer's own Redis, model, tracing service or cloud account.
for name in [name for name in os.environ if name.startswith(("PASSDOWN_", "OPENAI_", "OTEL_"))]:
    del os.environ[name]
os.environ.update(AWS_EC2_METADATA_DISABLED="true", LANGSMITH_TRACING="false", OTEL_SDK_DISABLED="true")

# A shell starts a background job with SIGINT ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Each test has an embedded store of its own."""
    path = tmp_path / "passdown-home"
    monkeypatch.setenv("PASSDOWN_HOME", str(path))
    return path
