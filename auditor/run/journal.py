"""The work in progress of a run, in a hidden folder beside its output. A run that was cut short resumes from it."""

from __future__ import annotations

import json
import os
import posixpath
import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from auditor.errors import InputError
from auditor.evidence.manifest import files_in, recover, sha256_of
from auditor.run.tasks import Done, File, Task

_LOCK = """
pragma locking_mode = exclusive;
pragma synchronous = off;
pragma journal_mode = truncate;
begin exclusive;
create table if not exists run (key);
commit;
"""
# Another run's tables are dropped and not emptied, since another build may have given them other columns.
_START_AFRESH = """
begin;
delete from run;
drop table if exists results;
drop table if exists files;
drop table if exists second_rounds;
create table second_rounds (position primary key);
create table results (position, task, result, final, primary key (position, task));
create table files (name primary key, sha256, position, task) without rowid;
commit;
"""


class Journal:
    """A result is recorded only after its files are in `bundle`. The database's lock keeps a second run out.

    `key` is a hash of all that the results depend on: a journal with another key is discarded.
    """

    def __init__(self, out: Path, key: str) -> None:
        self._folder = out.with_name(f".{out.name}.unfinished")
        self.bundle = self._folder / "bundle"
        self.scratch = self._folder / "scratch"
        self._folder.mkdir(parents=True, exist_ok=True)
        self._db = sqlite3.connect(self._folder / "journal.sqlite", timeout=0)
        try:
            self._db.executescript(_LOCK)
            self._resume(out, key)
            self.needed = len(self) > 0  # whether `close` leaves it for the next run
        except sqlite3.DatabaseError as error:
            self._db.close()
            raise self._refusal(error, out) from None

    def _refusal(self, error: sqlite3.DatabaseError, out: Path) -> InputError:
        if error.sqlite_errorname == "SQLITE_BUSY":
            return InputError(f"{out}: another run is writing this folder; wait, or use another --out")
        if error.sqlite_errorname.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            return InputError(f"{self._folder}: cannot write it ({error}); free some disk space")
        return InputError(f"{self._folder}: cannot resume from it ({error}); delete it to start afresh")

    def _resume(self, out: Path, key: str) -> None:
        """Keep the finished results of this very run whose files are intact, and nothing else."""
        recover(self.bundle, out)
        (self.bundle / "manifest.json").unlink(missing_ok=True)
        shutil.rmtree(self.scratch, ignore_errors=True)
        for folder in (self.bundle, self.scratch):
            folder.mkdir(exist_ok=True)
        with self._db as db:
            if db.execute("select key from run").fetchall() != [(key,)]:
                db.executescript(_START_AFRESH)
                db.execute("insert into run values (?)", [key])
            db.execute("delete from results where not final")
            for name, digest, *task in db.execute("select files.* from files natural join results"):
                if not self._restore(name, digest, out):
                    db.execute("delete from results where position = ? and task = ?", task)
            db.execute("delete from files where (position, task) not in (select position, task from results)")
        self._remove_unrecorded_files()

    def _restore(self, name: str, digest: str, out: Path) -> bool:
        """Whether the file is now intact in `bundle`. Ctrl-C publishes the files, so they may come back from `out`."""
        path = self.bundle / name
        if _intact(path, digest):
            return True
        if not _intact(out / name, digest):
            return False
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(out / name, path)
        return _intact(path, digest)

    def _remove_unrecorded_files(self) -> None:
        for name in files_in(self.bundle):
            if not self._db.execute("select 1 from files where name = ?", [name]).fetchone():
                (self.bundle / name).unlink()
        for folder in self.bundle.glob("certificates/*"):
            if not any(os.scandir(folder)):
                folder.rmdir()

    def __len__(self) -> int:
        """How many tasks have a result."""
        (count,) = self._db.execute("select count(*) from results").fetchone()
        return int(count)

    def record(self, batch: list[Done]) -> None:
        self._place([file for done in batch for file in done.files])
        self.needed = True
        files = [(file.name, file.sha256, *done.task) for done in batch for file in done.files]
        results = [(*done.task, done.result, done.final) for done in batch]
        with self._db as db:
            db.executemany("insert into files values (?, ?, ?, ?)", files)
            db.executemany("insert into results values (?, ?, ?, ?)", results)

    def _place(self, files: list[File]) -> None:
        for folder in {posixpath.dirname(file.name) for file in files}:
            (self.bundle / folder).mkdir(parents=True, exist_ok=True)
        for file in files:
            if isinstance(file.content, bytes):
                (self.bundle / file.name).write_bytes(file.content)
            else:
                os.replace(file.content, f"{self.bundle}/{file.name}")

    def in_second_round(self) -> list[int]:
        """The positions of those checks."""
        return [position for (position,) in self._db.execute("select position from second_rounds")]

    def begin_second_round(self, position: int) -> None:
        """Drop one check's results, and their files."""
        names = list(self.certificates(position))
        with self._db as db:
            db.execute("insert into second_rounds values (?)", [position])
            db.execute("delete from results where position = ?", [position])
            db.execute("delete from files where position = ?", [position])
        for name in names:
            (self.bundle / name).unlink()

    def result(self, task: Task) -> dict[str, Any] | None:
        found = self._db.execute("select result from results where position = ? and task = ?", task).fetchone()
        return json.loads(found[0]) if found else None

    def certificates(self, position: int) -> Iterator[str]:
        """The files that one check rests on."""
        for (name,) in self._db.execute("select name from files where position = ? order by name", [position]):
            yield name

    def hashes(self) -> Iterable[tuple[str, str]]:
        """The name and SHA-256 of every recorded file, in order of name."""
        return self._db.execute("select name, sha256 from files order by name")

    def close(self) -> None:
        self._db.close()
        shutil.rmtree(self.scratch if self.needed else self._folder, ignore_errors=True)


def _intact(path: Path, digest: str) -> bool:
    return path.is_file() and sha256_of(path) == digest
