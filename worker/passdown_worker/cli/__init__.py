"""The `passdown` command.

Each command imports what it needs when it runs, so that `--help` and `status` start quickly.
"""

import gc
import io
import sys

_INTERRUPTED = 130
# Imports and decoded sessions are many objects and no garbage. The default of 700 rescans them often.
_OBJECTS_PER_COLLECTION = 50_000


def main() -> None:
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    # Python gives None for a stream that the caller has closed.
    sys.stdout, sys.stderr = (stream or io.TextIOWrapper(io.BytesIO()) for stream in (sys.stdout, sys.stderr))
    try:
        from passdown_worker.cli.app import run

        sys.exit(run(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    finally:
        # Spares the collections that Python would run while exiting.
        gc.freeze()
