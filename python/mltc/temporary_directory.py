"""A private temporary directory for patient data, which the next command deletes if this one is killed."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

from filelock import FileLock

from mltc.errors import OutputError

_PREFIX = ".mltc-check-"
_LOCK_NAME = "lock"


@contextmanager
def create_temp_directory(parent: Path) -> Iterator[Path]:
    remove_abandoned_directories(parent)
    try:
        directory = Path(mkdtemp(prefix=_PREFIX, dir=parent))
    except OSError as error:
        raise OutputError(f"Cannot write to {parent}: {error.strerror}. Give another with --scratch.") from None
    try:
        with FileLock(directory / _LOCK_NAME):
            (directory / "initialized").touch()
            yield directory
    finally:
        shutil.rmtree(directory, ignore_errors=True)


def remove_abandoned_directories(parent: Path) -> None:
    """Delete the temporary directories in `parent` whose lock no running process holds."""
    for directory in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            # The process that created an empty directory may not have acquired its lock yet.
            if any(path.name != _LOCK_NAME for path in directory.iterdir()):
                with FileLock(directory / _LOCK_NAME, blocking=False):
                    pass
                shutil.rmtree(directory)
