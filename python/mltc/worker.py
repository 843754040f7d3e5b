"""Calls one function in a child process, which ends when its parent does.

A child can be killed in the middle of a query, releases the database when it exits, and has its own environment
variables. `multiprocessing` is not used because it imports the caller's `__main__` module again.
"""

import logging
import os
import pickle
import subprocess
import sys
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib import import_module
from logging.handlers import QueueHandler
from queue import SimpleQueue
from threading import Thread
from typing import Any, BinaryIO, Self

from mltc.errors import EngineError, LimitError

# The parent handles Ctrl+C. dbt and matplotlib allocate millions of long-lived objects, which are slow to traverse.
_BOOTSTRAP = """
import gc, signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
gc.set_threshold(2_000_000)
from mltc.worker import serve_request
serve_request(sys.argv[1:])
gc.freeze()
"""
_SIGKILL_STATUS = -9


class Worker:
    """Starts the child at once, so that it imports `modules` while the parent does other work."""

    def __init__(self, *modules: str, environment: Mapping[str, str] = os.environ) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _BOOTSTRAP, *modules],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            env={**environment, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        )
        self._response: tuple[Any, BaseException | None] | None = None
        self._reader = Thread(target=self._read_messages, daemon=True)
        self._reader.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._process:
            self._process.kill()
            self._reader.join()

    def submit(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):  # `wait_for_result` reports the exit status.
            pickle.dump((function, args, kwargs), self._process.stdin)

    def wait_for_result(self) -> Any:
        """Return what the function returned, or raise what it raised, after the child has exited."""
        while self._reader.is_alive():
            self._reader.join(0.1)  # Windows cannot interrupt a wait without a timeout.
        status = self._process.wait()
        if self._response is None and status == _SIGKILL_STATUS:
            raise LimitError("A worker process was killed, probably for lack of memory. Lower `memory_limit`.")
        if self._response is None:
            raise EngineError(f"A worker process exited with status {status}.")
        result, error = self._response
        if error:
            raise error
        return result

    def _read_messages(self) -> None:
        assert self._process.stdout
        with (
            suppress(EOFError, pickle.UnpicklingError),
            open(self._process.stdout.fileno(), "rb", closefd=False) as pipe,
        ):
            while isinstance(message := pickle.load(pipe), logging.LogRecord):
                if (logger := logging.getLogger(message.name)).isEnabledFor(message.levelno):
                    logger.handle(message)
            self._response = message


class _PipeHandler(QueueHandler):
    def __init__(self, pipe: BinaryIO) -> None:
        super().__init__(SimpleQueue())
        self._pipe = pipe

    def enqueue(self, record: object) -> None:
        with suppress(BrokenPipeError):  # The parent has exited, and this process is about to.
            self._pipe.write(pickle.dumps(record))
            self._pipe.flush()


def serve_request(modules: list[str]) -> None:
    """The child's entry point. Sends log records to the parent, then the result."""
    # Libraries and subprocesses must not read from or write to the two pipes.
    request_pipe, handler = os.fdopen(os.dup(0), "rb"), _PipeHandler(os.fdopen(os.dup(1), "wb"))
    null_device = os.open(os.devnull, os.O_RDWR)
    os.dup2(null_device, 0)
    os.dup2(null_device, 1)
    logger = logging.getLogger("mltc")
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)
    logger.propagate = False

    for module in modules:
        import_module(module)
    try:
        function, args, kwargs = pickle.load(request_pipe)
    except EOFError:
        return
    Thread(target=_exit_on_eof, args=[os.dup(request_pipe.fileno())], daemon=True).start()
    try:
        handler.enqueue((function(*args, **kwargs), None))
    except Exception as error:
        error.add_note(traceback.format_exc())
        handler.enqueue((None, _make_picklable(error)))


def _exit_on_eof(descriptor: int) -> None:
    os.read(descriptor, 1)
    os._exit(1)


def _make_picklable(error: Exception) -> Exception:
    try:
        return pickle.loads(pickle.dumps(error))
    except Exception:
        return RuntimeError(*error.__notes__)
