"""The `passdown` command.

Each command imports what it needs when it runs, so that `--help` and `status` start quickly.
"""

import sys

_INTERRUPTED = 130


def main() -> None:
    try:
        from passdown_worker.cli.app import run

        sys.exit(run(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
