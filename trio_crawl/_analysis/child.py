"""What runs in a child: it imports the function's file, calls it, and dies with its parent."""

import importlib.machinery
import importlib.util
import os
import pickle
import signal
import sys
import threading
import traceback
from contextlib import suppress

from . import pool
from .pickling import MAIN


def serve(lifeline: int) -> None:
    """Answer requests until the parent has no more."""
    _die_with_parent(lifeline)
    with open(os.dup(0), "rb") as requests, open(os.dup(1), "wb") as replies, open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)  # what an analysis prints must land neither among the replies nor among the records
        while header := requests.read(pool.HEADER):
            request = requests.read(int.from_bytes(header))
            replies.write(pool.framed(request and _answer(request)))
            replies.flush()


def _die_with_parent(lifeline: int) -> None:
    if sys.platform == "win32":
        return
    if sys.platform == "linux":  # the kernel does it, so it works even while C code holds the GIL
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
            fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)

    def watch() -> None:
        os.read(lifeline, 1)
        os.killpg(os.getpid(), signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()


def _answer(request: bytes) -> bytes:
    try:
        sys.path[:], sys.argv[:], sources, call = pickle.loads(request)
        for name, (file, package) in sources.items():
            _provide(name, file, package)
        result = pool.call(*pickle.loads(call))
        try:
            return pickle.dumps((True, result), pickle.HIGHEST_PROTOCOL)
        except Exception as error:
            raise TypeError(f"the analysis returned something that cannot be sent back: {error}") from None
    except BaseException as error:
        return pickle.dumps((False, _portable(error)))


def _portable(error: BaseException) -> Exception:
    """The error, or a stand-in if it would not survive the journey or would end the whole crawl."""
    copy: Exception = RuntimeError(f"{type(error).__name__}: {error}")
    if isinstance(error, Exception):
        with suppress(Exception):
            copy = pickle.loads(pickle.dumps(error))
    stack = traceback.extract_tb(error.__traceback__)
    if frames := [frame for frame in stack if frame.filename not in (__file__, pool.__file__)]:
        copy.add_note("In the worker process:\n" + "".join(traceback.format_list(frames)).rstrip())
    return copy


def _provide(name: str, file: str, package: str | None) -> None:
    """Import a module as the parent has it: by name if that leads to the same file, or else from the file."""
    own_name = MAIN if name == "__main__" else name
    if own_name in sys.modules:
        return
    try:
        pool.loading = file
        if _origin(own_name) == file:
            importlib.import_module(name)
            return
        loader = importlib.machinery.SourceFileLoader(own_name, file)
        module = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(own_name, loader))
        module.__file__, module.__package__, module.__spec__ = file, package, None
        sys.modules[name] = sys.modules[own_name] = module
        loader.exec_module(module)
    except BaseException:
        sys.modules.pop(own_name, None)
        raise
    finally:
        pool.loading = None


def _origin(name: str) -> str | None:
    with suppress(ImportError, ValueError):
        if spec := importlib.util.find_spec(name):
            return spec.origin
    return None
