"""What a tool is: a plain function that returns a report, with what it may do and which pictures go with it."""

import inspect
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mcp.types import ToolAnnotations

from runback.report import Report

# Clients decide by these hints whether to ask the user, and take a missing one for the worst.
READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
ADDS_FILES = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)
INSTALLS = ToolAnnotations(read_only_hint=False, destructive_hint=False, idempotent_hint=True, open_world_hint=True)
USES_CLUSTER = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=True)
DESTROYS = ToolAnnotations(read_only_hint=False, destructive_hint=True, open_world_hint=False)
RUNS_ANYTHING = ToolAnnotations(read_only_hint=False, destructive_hint=True, open_world_hint=True)


@dataclass(frozen=True)
class ServedTool:
    function: Callable[..., Report]
    """Its name, docstring and parameters are what clients see. It imports its host, so that the start stays quick."""
    title: str
    hints: ToolAnnotations
    pictures: Callable[[Any], Iterable[str | Path]] = lambda _report: ()
    """Picks the PNG files that go with a report."""

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def description(self) -> str:
        return " ".join(self._docstring[0].split())

    @property
    def about_arguments(self) -> dict[str, str]:
        """From the docstring's `Args:`, which holds those whose name is not enough."""
        described = re.findall(r"(?m)^ {4}(\w+): (.+(?:\n {8}.+)*)", self._docstring[2])
        return {name: " ".join(text.split()) for name, text in described}

    @property
    def _docstring(self) -> tuple[str, str, str]:
        return (inspect.getdoc(self.function) or "").partition("\nArgs:\n")
