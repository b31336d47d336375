"""A delivery as a Celery message (protocol 2, in Kombu's envelope).

Writing it here lets Redis store a job and queue it in one step, and spares producers importing Celery.
"""

import secrets

import msgspec

from passdown.jobs.stores.protocol import Delivery

TASK = "passdown.run_job"


def envelope(delivery: Delivery) -> bytes:
    message_id = secrets.token_hex(8)
    return msgspec.json.encode(
        {
            "body": msgspec.json.encode([[delivery.job_id], {}, {}]).decode(),
            "content-type": "application/json",
            "content-encoding": "utf-8",
            "headers": {"task": TASK, "id": message_id, "sent_at": delivery.sent_at},
            "properties": {
                "delivery_tag": message_id,
                "delivery_info": {"exchange": "", "routing_key": delivery.queue},
            },
        }
    )


def sent_at(message: bytes) -> float:
    """Zero for a message that is not ours: nothing can be said to have been sent before it."""
    try:
        return float(msgspec.json.decode(message)["headers"]["sent_at"])
    except (ValueError, LookupError, TypeError):
        return 0.0
