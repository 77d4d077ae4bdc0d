"""How a local worker starts. This imports little, so that it takes effect at once."""

import gc
import os
import signal
import threading
import time

import psutil


def start(parent: int) -> None:
    """Leave Ctrl-C to the parent, and never outlive it: an orphan would write into a resumed study."""
    gc.set_threshold(50_000)  # importing the libraries makes many objects, and no garbage
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_follow, args=(parent,), daemon=True).start()
    import mesa  # noqa: F401 - it inspects the stack as it loads, which is slow from deep within other imports


def _follow(parent: int) -> None:
    try:
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.1)
    finally:
        os._exit(1)
