"""The `restow` command. File commands need no server; the rest are Django management commands."""

import gc
import os
import sys


def main() -> None:
    # A BLAS thread pool takes longer to start than most commands take to run.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A cluster is millions of long-lived objects, which the collector would scan over and over.
    gc.set_threshold(100_000, 50, 100)
    from restow.cli.app import app
    from restow.framework import RestowError

    try:
        app()
    except RestowError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
