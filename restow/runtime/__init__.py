"""The implementation behind `restow.framework`. It finds steps and domains through entry points."""

import gc
import os


def tune_process() -> None:
    """Settings for a program that does little but run the engine. Best called before NumPy is imported."""
    # A BLAS thread pool takes longer to start than most commands take to run.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A cluster is millions of long-lived objects, which the collector would scan over and over.
    gc.set_threshold(100_000, 50, 100)
