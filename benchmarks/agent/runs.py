"""What is on disk: the requests, and a run's folder with its log."""

import json
import tomllib
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

HERE = Path(__file__).resolve().parent
REQUESTS = HERE / "requests"
RUNS = Path("/tmp/agent-runs")


@dataclass(frozen=True)
class Request:
    name: str
    kind: str
    ask: str
    setup: str
    known: str
    established: str
    numbers: list[dict[str, float]]
    """Each has a `value` and an absolute `tolerance`."""
    patterns: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, file: Path) -> Self:
        return cls(file.stem, **tomllib.loads(file.read_text(encoding="utf-8")))


def number_of(name: str) -> int:
    return int(name.partition("-")[0])


def request_files(folders: list[Path], only: list[int] | None) -> list[Path]:
    files = {number_of(file.name): file.resolve() for folder in folders for file in folder.glob("*.toml")}
    return [files[number] for number in sorted(files) if not only or number in only]


@dataclass
class Call:
    request: str
    command: str
    written: str
    read: str = ""
    ssh: int = 0
    pictures: list[str] = field(default_factory=list)
    seconds: float = 0


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.work, self.home, self.remote = folder / "work", folder / "home", folder / "hpc"
        self.bin, self.python, self.pictures = folder / "bin", folder / "python", folder / "pictures"
        self.command, self.socket, self.openfoam = folder / "do", folder / "socket", folder / "openfoam-v2412.sh"
        self._plan, self._log = folder / "plan.json", folder / "calls.jsonl"

    @classmethod
    def named(cls, name: str) -> Self:
        return cls(RUNS / name)

    def create(self, way: str, requests: list[Path]) -> None:
        self.folder.mkdir(0o700, parents=True)
        for folder in (self.work, self.home, self.remote, self.bin, self.pictures):
            folder.mkdir()
        self._plan.write_text(json.dumps({"way": way, "requests": list(map(str, requests))}))
        self._log.touch()

    @property
    def way(self) -> str:
        return json.loads(self._plan.read_text())["way"]

    @property
    def request_files(self) -> list[Path]:
        return list(map(Path, json.loads(self._plan.read_text())["requests"]))

    def requests(self) -> list[Request]:
        return list(map(Request.read, self.request_files))

    def log(self, call: Call) -> None:
        with self._log.open("a") as log:
            print(json.dumps(asdict(call)), file=log)

    def calls(self) -> list[Call]:
        return [Call(**json.loads(line)) for line in self._log.read_text().splitlines()]
