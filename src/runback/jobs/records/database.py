"""The records of all jobs, in one SQLite file."""

import hashlib
import sqlite3
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from runback.cluster.schedulers import Attempt, Options
from runback.errors import RunbackError
from runback.folders import state_dir
from runback.jobs.background import Process
from runback.jobs.inputs import LiveChange, keep
from runback.jobs.records.migrations import RECORD
from runback.jobs.records.record import HALF_A_TOKEN, QueueHint, Record, Stage
from runback.settings import Cluster

_SCHEMA = (
    "CREATE TABLE jobs (token TEXT PRIMARY KEY, source TEXT, folder TEXT, job_id TEXT, stage TEXT, data TEXT)",
    "CREATE INDEX by_source ON jobs (source)",
    "CREATE INDEX by_folder ON jobs (folder)",
    "CREATE INDEX by_job_id ON jobs (job_id)",
    "CREATE TABLE batches (batch_id TEXT, token TEXT, UNIQUE (batch_id, token))",
)


@dataclass(frozen=True)
class Damaged:
    """What is left of a record that can't be read."""

    folder: str
    job_id: str | None


class Records:
    """Every list is in the order of submission. Only `get` and `quick_runs` know of quick runs."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection
        self.damaged: list[Damaged] = []
        """The records that the lists so far had to leave out."""

    def get(self, token: str) -> Record:
        if found := self._read("WHERE token = ?", token):
            return found[0]
        raise RunbackError("A job's record is gone or damaged.", "Name the job by its remote folder.")

    def having(self, column: Literal["token", "source", "folder", "job_id"], value: str) -> list[Record]:
        return self._select(f"WHERE {column} = ? ORDER BY rowid", value)

    def live(self) -> list[Record]:
        return self._select("WHERE stage IN (?, ?) ORDER BY rowid", Stage.SENDING, Stage.SUBMITTED)

    def all(self) -> list[Record]:
        return self._select("ORDER BY rowid")

    def quick_runs(self) -> list[Record]:
        return [job for job in self._read("WHERE source = '' ORDER BY rowid") if job.is_quick]

    def in_batch(self, batch_id: str) -> list[Record]:
        return self._select("JOIN batches USING (token) WHERE batch_id = ? ORDER BY batches.rowid", batch_id)

    def history(self, job: Record) -> list[Record]:
        """The jobs that ran, or may yet run, in this job's folder."""
        same = [each for each in self.having("folder", job.folder) if each.cluster.address == job.cluster.address]
        return [each for each in same if not each.is_held]

    def own_tokens(self, keys: Collection[str]) -> list[str]:
        """Of the jobs with one of these keys, those that were submitted from here, or are known to be changed."""
        tokens = [token for (token,) in self._db.execute("SELECT token FROM jobs").fetchall()]
        alike = [job for token in tokens if token[HALF_A_TOKEN:] in keys for job in self.having("token", token)]
        return [job.token for job in alike if not job.adopted or job.inputs.changes]

    def name_batch(self, tokens: Sequence[str]) -> str:
        """The same jobs always get the same name, so a repeated call has one batch."""
        batch_id = "batch-" + hashlib.sha256(" ".join(sorted(set(tokens))).encode()).hexdigest()[:10]
        with self.transaction():
            self._db.executemany("INSERT OR IGNORE INTO batches VALUES (?, ?)", [(batch_id, each) for each in tokens])
        return batch_id

    def add(self, job: Record) -> Record:
        with self.transaction():
            self._db.execute(
                "INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (token) DO UPDATE SET source = excluded.source,"
                " job_id = excluded.job_id, stage = excluded.stage, data = excluded.data",
                (job.token, _key(job.source), _key(job.folder), job.job_id, job.stage, RECORD.dumps(job.model_dump())),
            )
        return job

    def taken_up(self, copy: Record) -> Record:
        """From the copy in a job's folder. Of a job that is known here, only another machine's changes are news."""
        with self.transaction():
            known = self.having("token", copy.token)
            if not known:
                return self.add(copy)
            job = known[0]
            if changes := [change for change in copy.inputs.changes if change not in job.inputs.changes]:
                return self._with_changes(job, changes)
            return job

    def replaced_by_twin(self, job: Record, twin: Record) -> Record:
        """The cluster already has this job, which another machine sent."""
        with self.transaction():
            self.forget(job)
            return self._change(twin, source=job.source, fingerprint=job.fingerprint, adopted=False)

    def forget(self, job: Record) -> None:
        with self.transaction():
            self._db.execute("DELETE FROM jobs WHERE token = ?", [job.token])

    def resent(self, job: Record, cluster: Cluster, options: Options, site: str, sender: Process) -> Record:
        return self._change(
            job,
            stage=Stage.SENDING,
            cluster=cluster,
            options=options,
            site=site,
            sender=sender,
            verdict=None,
            removed=False,
        )

    def accepted(self, job: Record, job_id: str, site: str, time_limit: str | None) -> Record:
        with self.transaction():
            now = self.get(job.token)  # A poll may have seen it end already.
            stage = now.stage if now.has_ended else Stage.SUBMITTED
            return self._change(job, stage=stage, job_id=job_id, site=site or job.site, time_limit=time_limit)

    def held(self, job: Record, *, over_limit: bool = False) -> Record:
        return self._change(job, stage=Stage.OVER_LIMIT if over_limit else Stage.HELD)

    def seen_live(
        self,
        job: Record,
        job_id: str,
        attempts: tuple[Attempt, ...],
        first_seen_over: float | None,
        hint: QueueHint | None,
    ) -> Record:
        """`job` must have been read in this transaction. Reading it again would slow a poll of many jobs."""
        changes = {
            "stage": Stage.SUBMITTED,
            "job_id": job_id,
            "verdict": None,
            "attempts": attempts,
            "first_seen_over": first_seen_over,
            "polled": time.time(),
            "queue_hint": hint,
        }
        return self.add(job.model_copy(update=changes))

    def ended(
        self,
        job: Record,
        job_id: str | None,
        verdict: dict[str, Any],
        details: dict[str, Any],
        attempts: tuple[Attempt, ...] = (),
    ) -> Record:
        """`details` holds those that have changed."""
        changed = {name: value for name, value in details.items() if job.details.get(name) != value}
        with self.transaction():
            return self._change(
                job,
                stage=Stage.ENDED,
                job_id=job_id,
                verdict=verdict,
                attempts=attempts or job.attempts,
                details={**self.get(job.token).details, **changed},
                polled=time.time(),
                first_seen_over=job.first_seen_over or time.time(),
            )

    def settled(self, job: Record) -> Record:
        return self._change(job, stage=Stage.FINAL)

    def noted(self, job: Record, details: dict[str, Any]) -> Record:
        with self.transaction():
            return self._change(job, details={**self.get(job.token).details, **details})

    def changing(self, job: Record, entries: Iterable[str], files: Mapping[str, bytes]) -> Record:
        """Call it before the files are written into the job's folder."""
        change = LiveChange(entries=tuple(entries), files={name: keep(content) for name, content in files.items()})
        return self._with_changes(job, [change])

    def downloaded(self, job: Record, folder: Path) -> Record:
        with self.transaction():
            return self._change(job, downloads=tuple({*self.get(job.token).downloads, str(folder)}))

    def removed(self, jobs: Iterable[Record]) -> None:
        with self.transaction():
            for job in jobs:
                self._change(job, removed=True, stage=Stage.FINAL if job.verdict else job.stage)

    def told(self, jobs: Iterable[Record]) -> None:
        with self.transaction():
            for job in jobs:
                self._change(job, told=True)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """No other process can write meanwhile. So never call a cluster, or judge a job, inside one."""
        if self._db.in_transaction:
            yield
            return
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            version = _version(self._db)
            for statement in _SCHEMA if version == 0 else ():
                self._db.execute(statement)
            if version < RECORD.version:  # Rows are migrated as they are read. This keeps an older Runback out.
                self._db.execute(f"PRAGMA user_version = {RECORD.version}")
            yield

    def _with_changes(self, job: Record, changes: Sequence[LiveChange]) -> Record:
        with self.transaction():
            inputs = self.get(job.token).inputs
            return self._change(job, inputs=inputs.model_copy(update={"changes": (*inputs.changes, *changes)}))

    def _change(self, job: Record, **changes: Any) -> Record:
        with self.transaction():
            return self.add(self.get(job.token).model_copy(update=changes))

    def _select(self, clause: str, *values: str) -> list[Record]:
        return [job for job in self._read(clause, *values) if not job.is_quick]

    def _read(self, clause: str, *values: str) -> list[Record]:
        jobs = []
        query = f"SELECT folder, job_id, data FROM jobs {clause}"
        for folder, job_id, data in self._db.execute(query, [_key(value) for value in values]).fetchall():
            try:
                jobs.append(Record.model_validate(RECORD.loads(data or "", folder)))
            except (RunbackError, ValidationError, KeyError):
                self.damaged.append(Damaged(folder, job_id))
        return jobs


@contextmanager
def open_records() -> Iterator[Records]:
    path = state_dir() / "jobs.sqlite"
    try:
        with suppress(OSError):  # SQLite then says what is wrong. Its journal takes this file's mode.
            if not path.exists():
                path.touch(0o600)
        with closing(sqlite3.connect(path, timeout=30, isolation_level=None)) as connection:
            connection.text_factory = lambda text: text.decode(errors="replace")
            records, version = Records(connection), _version(connection)
            if version > RECORD.version:
                raise RunbackError(f"The job records in {path} are from a newer Runback.", "Upgrade Runback.")
            if version == 0:
                with records.transaction():
                    pass
            yield records
    except sqlite3.Error as error:
        raise _explained(error, path) from None


def _explained(error: sqlite3.Error, path: Path) -> RunbackError:
    code = getattr(error, "sqlite_errorname", "")
    if code.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
        return RunbackError(f"Another program keeps the job records in {path} locked.", "Try again in a moment.")
    if code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
        remedy = "Move the file away. The jobs go on, and naming a job's remote folder takes it up again."
        return RunbackError(f"The job records in {path} are damaged: {error}.", remedy)
    remedy = f"See that {path.parent} has free space, and that you may write there."
    return RunbackError(f"The job records in {path} can't be written: {error}.", remedy)


def _version(connection: sqlite3.Connection) -> int:
    return connection.execute("PRAGMA user_version").fetchone()[0]


def _key(text: str) -> str:
    """SQLite takes only Unicode, which a folder's name need not be."""
    return text.encode(errors="backslashreplace").decode()
