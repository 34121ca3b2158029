"""The work in progress of a run, in a hidden folder beside its output. A run that was cut short resumes from it."""

from __future__ import annotations

import json
import os
import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from auditor.errors import InputError
from auditor.evidence.manifest import files_in, recover, sha256_of
from auditor.run.tasks import Done, Task

_SETUP = """
pragma locking_mode = exclusive; pragma synchronous = off; pragma journal_mode = truncate;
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
create table results (position, task, result, final, primary key (position, task));
create table files (name primary key, sha256, position, task) without rowid;
commit;
"""


class Journal:
    """A result is recorded only after its files are in `bundle`. The database's lock keeps a second run out."""

    def __init__(self, out: Path, key: str) -> None:
        self._folder = out.with_name(f".{out.name}.unfinished")
        self.bundle, self.scratch = self._folder / "bundle", self._folder / "scratch"
        self._folder.mkdir(parents=True, exist_ok=True)
        self._db = sqlite3.connect(self._folder / "journal.sqlite", timeout=0)
        try:
            self._db.executescript(_SETUP)
            self._resume(out, key)
            self.needed = bool(len(self))  # whether the next run should find it
        except sqlite3.DatabaseError as error:
            self._db.close()
            if error.sqlite_errorname == "SQLITE_BUSY":
                raise InputError(f"{out}: another run is writing this folder; wait, or use another --out") from None
            if error.sqlite_errorname.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
                raise InputError(f"{self._folder}: cannot write it ({error}); free some disk space") from None
            raise InputError(f"{self._folder}: cannot resume from it ({error}); delete it to start afresh") from None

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
                if not _intact(self.bundle / name, digest) and _intact(out / name, digest):  # published after Ctrl-C
                    (self.bundle / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(out / name, self.bundle / name)
                if not _intact(self.bundle / name, digest):
                    db.execute("delete from results where position = ? and task = ?", task)
            db.execute("delete from files where (position, task) not in (select position, task from results)")
        for name in files_in(self.bundle):
            if not self._db.execute("select 1 from files where name = ?", [name]).fetchone():
                (self.bundle / name).unlink()
        for folder in self.bundle.glob("certificates/*"):
            if not any(os.scandir(folder)):
                folder.rmdir()

    def __len__(self) -> int:
        return int(self._db.execute("select count(*) from results").fetchone()[0])

    def record(self, batch: list[Done]) -> None:
        files = [(file, done.task) for done in batch for file in done.files]
        for folder in {file.name.rpartition("/")[0] for file, _ in files}:
            (self.bundle / folder).mkdir(parents=True, exist_ok=True)
        for file, _ in files:
            if isinstance(file.content, bytes):
                (self.bundle / file.name).write_bytes(file.content)
            else:
                os.replace(file.content, f"{self.bundle}/{file.name}")
        self.needed = True
        with self._db as db:
            db.executemany("insert into files values (?, ?, ?, ?)", [(f.name, f.sha256, *task) for f, task in files])
            db.executemany("insert into results values (?, ?, ?, ?)", [(*d.task, d.result, d.final) for d in batch])

    def forget(self, position: int) -> None:
        """Drop one check's results, and their files."""
        names = list(self.certificates(position))
        with self._db as db:
            for table in ("results", "files"):
                db.execute(f"delete from {table} where position = ?", [position])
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
        return self._db.execute("select name, sha256 from files order by name")

    def close(self) -> None:
        self._db.close()
        shutil.rmtree(self.scratch if self.needed else self._folder, ignore_errors=True)


def _intact(path: Path, digest: str) -> bool:
    return path.is_file() and sha256_of(path) == digest
