"""Replaces a set of files and directories all together or not at all, and never discards a user's changes.

New outputs are written to `.mltc/draft`. `commit` moves the old ones to `.mltc/backup`, renames `draft` to
`committed`, and moves its contents out. That rename is the commit point: after an exception or a kill,
`_recover_transaction` rolls back if it has not happened and forward if it has.
"""

import hashlib
import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from mltc.errors import OutputError
from mltc.temporary_directory import remove_abandoned_directories

STATE_DIRECTORY = ".mltc"
_MANIFEST = ".manifest.json"
_FILE_MANAGER_CACHES = {".DS_Store", "Thumbs.db", "desktop.ini"}
_MAX_LISTED_CONFLICTS = 10


class AtomicOutputDirectory:
    """A transaction on the entries `names` of `directory`. Write them under `draft`, then call `commit`.

    Raises OutputError, on entry and again on commit, if that would discard a file that mltc did not write or
    that was modified since, unless `overwrite` is true. Other entries of `directory` are never touched.
    """

    def __init__(self, directory: Path, names: Sequence[str], overwrite: bool = False) -> None:
        self.directory = directory
        self._names = names
        self._overwrite = overwrite
        self._state = directory.absolute() / STATE_DIRECTORY
        self.draft = self._state / "draft"
        self._backup = self._state / "backup"
        self._committed = self._state / "committed"

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            try:
                self.directory.mkdir(parents=True, exist_ok=True)
                self._state.mkdir(mode=0o700, exist_ok=True)
                stack.callback(self._remove_empty_state)
                stack.enter_context(FileLock(self._state / "lock", blocking=False))
            except Timeout:
                raise OutputError(f"Another mltc command is writing to {self.directory}. Wait for it.") from None
            except OSError as error:
                raise OutputError(f"Cannot write to the directory {self.directory}: {error.strerror}.") from None
            remove_abandoned_directories(self.directory)
            self._recover_transaction()
            stack.callback(self._recover_transaction)
            self.manifest = self._read_manifest()
            self._validate_replacement()
            self.draft.mkdir()
            self._exit_stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._exit_stack.close()

    def commit(self, **metadata: Any) -> None:
        """Replace the outputs with the contents of `draft`, and store `metadata` in the manifest."""
        for path in self.draft.iterdir():
            if path.name not in self._names:  # Working files.
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        files = {name: entry for name, entry in self.manifest["files"].items() if name.split("/")[0] not in self._names}
        files |= {name: _describe_file(self.draft / name) for name in self._list_files(self.draft)}
        manifest = self.manifest | metadata | {"files": files}
        (self.draft / _MANIFEST).write_text(json.dumps(manifest), encoding="utf-8")
        self._validate_replacement()
        self._backup.mkdir()
        for name in self._names:
            if (path := self.directory / name).exists(follow_symlinks=False):
                try:
                    path.replace(self._backup / name)
                except PermissionError:
                    raise OutputError(f"{path} is open in another program. Close it and run again.") from None
        self.draft.replace(self._committed)
        self._recover_transaction()

    def is_unmodified(self, name: str) -> bool:
        """Whether the file `name` is as the last commit wrote it."""
        path, entry = self.directory / name, self.manifest["files"].get(name)
        if not entry or path.is_symlink() or not path.is_file():
            return False
        return entry["stamp"] == _get_stamp(path) or entry["sha256"] == _hash_file(path)

    def _describe_conflict(self, name: str) -> str:
        path = self.directory / name
        if path.is_symlink():
            return f"{path} is a symbolic link."
        return (
            f"{path} was {'modified after mltc wrote it' if name in self.manifest['files'] else 'not written by mltc'}."
        )

    def _validate_replacement(self) -> None:
        if self._overwrite:
            return
        if conflicts := [name for name in self._list_files(self.directory) if not self.is_unmodified(name)]:
            raise OutputError(
                *map(self._describe_conflict, conflicts[:_MAX_LISTED_CONFLICTS]),
                f"Replacing the outputs would discard {len(conflicts):,} file(s), so nothing was changed. "
                "Move them, choose another --out, or pass --overwrite.",
            )

    def _list_files(self, root: Path) -> Iterator[str]:
        """Yield the relative paths of files and symbolic links, without following the links."""
        for name in self._names:
            top = root / name
            for path in sorted(top.rglob("*")) if top.is_dir(follow_symlinks=False) else [top]:
                if (path.is_symlink() or path.is_file()) and path.name not in _FILE_MANAGER_CACHES:
                    yield path.relative_to(root).as_posix()

    def _read_manifest(self) -> dict[str, Any]:
        with suppress(FileNotFoundError, ValueError):
            return json.loads((self._state / _MANIFEST).read_bytes())
        # Version 0.1.0 listed its files in run.json, without checksums, and wrote that file last.
        with suppress(FileNotFoundError, ValueError):
            listing = self._state / "run.json"
            paths = {name: self.directory / name for name in json.loads(listing.read_bytes())["files"]}
            return {
                "files": {
                    name: _describe_file(path)
                    for name, path in paths.items()
                    if path.is_file() and path.stat().st_mtime_ns <= listing.stat().st_mtime_ns
                }
            }
        return {"files": {}}

    def _recover_transaction(self) -> None:
        source = self._committed if self._committed.exists() else self._backup
        for path in sorted(source.glob("*")):
            path.replace((self._state if path.name == _MANIFEST else self.directory) / path.name)
        # `committed` is removed after `backup`; otherwise a kill here would restore the old outputs.
        for directory in (self._backup, self._committed, self.draft):
            if directory.exists():
                shutil.rmtree(directory)

    def _remove_empty_state(self) -> None:
        """Leave no state directory where nothing was ever committed."""
        with suppress(OSError):
            if {path.name for path in self._state.iterdir()} <= {"lock"}:
                with FileLock(self._state / "lock", blocking=False):
                    (self._state / "lock").unlink()
                self._state.rmdir()


def _describe_file(path: Path) -> dict[str, Any]:
    return {"stamp": _get_stamp(path), "sha256": _hash_file(path)}


def _get_stamp(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]


def _hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
