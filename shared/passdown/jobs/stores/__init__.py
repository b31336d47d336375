"""The two stores. Each offers keys, ordered indexes, counters and queues, and knows nothing of jobs."""

from passdown.jobs.stores.protocol import Store
from passdown.settings import Settings


def open_store(settings: Settings) -> Store:
    """Nothing is connected or created until the store is first used."""
    if settings.redis_url:
        from passdown.jobs.stores.redis import RedisStore

        return RedisStore(
            settings.redis_url.get_secret_value(), settings.redis_prefix, settings.store_timeout
        )

    from passdown.jobs.stores.embedded import EmbeddedStore

    return EmbeddedStore(settings.home, settings.store_timeout)
