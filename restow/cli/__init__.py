"""The `restow` command. File commands need no server; the rest are Django management commands."""

import sys

from restow.runtime import tune_process


def main() -> None:
    tune_process()
    from restow.cli.app import app
    from restow.framework import RestowError

    try:
        app()
    except RestowError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
