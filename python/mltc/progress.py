"""Shows the package's log records on standard error: INFO as lines, and the latest DEBUG as the current activity."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

from rich.console import Console
from rich.text import Text

_HEARTBEAT_SECONDS = 15


class _ErrorConsole(Console):
    def on_broken_pipe(self) -> None:
        """Rich would exit. A run must continue after its reader, such as `head`, has closed the pipe."""
        self.quiet = True


class _ProgressHandler(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._console = _ErrorConsole(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
        self.status = self._console.status("", spinner="line", refresh_per_second=4)
        self._start_time = self._last_line_time = time.monotonic()
        self._activity = "starting dbt"

    def emit(self, record: logging.LogRecord) -> None:
        self._activity = record.getMessage()
        self.status.update(Text(self._activity, no_wrap=True, overflow="ellipsis"))
        if record.levelno >= logging.INFO:
            self._print_line(self._activity)

    def log_heartbeat(self, is_finished: Event) -> None:
        """Without a terminal, as in CI, there is no spinner to show that a long stage is running."""
        while not self._console.is_terminal and not is_finished.wait(1):
            if time.monotonic() - self._last_line_time > _HEARTBEAT_SECONDS:
                self._print_line(f"  still running: {self._activity}")

    def _print_line(self, message: str) -> None:
        self._last_line_time = time.monotonic()
        self._console.print(f"{self._last_line_time - self._start_time:6.1f} s  {message}")


@contextmanager
def show_progress() -> Iterator[None]:
    logger, handler, is_finished = logging.getLogger("mltc"), _ProgressHandler(), Event()
    previous_level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)
    Thread(target=handler.log_heartbeat, args=[is_finished], daemon=True).start()
    try:
        with handler.status:
            yield
    finally:
        is_finished.set()
        logger.removeHandler(handler)
        logger.setLevel(previous_level)
