from tests.support.setups import client, setup, shared_redis  # noqa: F401
