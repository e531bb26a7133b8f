"""Whether the reported numbers are the tables' own.

Each tutorial of results_tutorials.txt is cut to ten time steps and really run on v2412, on one core. A second, plain
reading of its tables gives the last value and the mean of every column. The report must have exactly those, and a
column of single numbers must be under its own heading. Histograms and sampled lines are no histories, and
are left out. The list leaves out tutorials that need a compiler, or write no table in ten steps. Name some to run only
those.
"""

import math
import re
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise, repeat
from pathlib import Path

from benchmarks.tutorial_runs import copy_tutorial, run_allrun
from runback.foam.results.reading import folder_results
from runback.foam.results.sampled_lines import sampled_lines

_PLACES = re.compile(r"location.*|processor")


def make_serial(case: Path) -> None:
    for script in case.glob("Allrun*"):
        text = re.sub(
            r"(?m)^(\s*).*\b(decomposePar|reconstructPar|redistributePar|foamToVTK).*", r"\1:", script.read_text()
        )
        script.write_text(
            text.replace("runParallel", "runApplication").replace("restore0Dir -processor", "restore0Dir")
        )


def columns_of(path: Path) -> Iterator[tuple[str | None, float, float]]:
    """The heading if the cell is one number, the last value and the mean."""
    lines = path.read_text(errors="replace").splitlines()
    heading = next((line for line in lines if re.match(r"#\s+Time\s*(?!.*:)", line)), None)
    if heading is None:
        return
    names = [name for name in re.findall(r"\([^()]* [^()]*\)|\S+", re.sub(r"\[.*?\]", "", heading)) if name != "#"]
    series: dict[tuple[str, int, int, str], list[tuple[float, float]]] = defaultdict(list)
    for line in (line for line in lines if not line.startswith("#") and len(line.split()) > 1):
        cells = re.findall(r"\([^()]* [^()]*\)|\S+", line)
        label = f"({cells[1]})" if names[1] in ("field", "patch") else ""
        for place, (name, cell) in enumerate(
            zip(names if len(names) == len(cells) else repeat(""), cells, strict=False)
        ):
            if place and not _PLACES.fullmatch(name) and re.match(r"\(?-?\d", cell):
                for component, number in enumerate(cell.strip("()").split()):
                    series["" if cell[0] == "(" else name + label, place, component, label].append(
                        (float(cells[0]), float(number))
                    )
    for (name, *_), rows in series.items():
        begin = rows[-1][0] - (rows[-1][0] - rows[0][0]) / 5
        recent = [(now - before, value) for (before, _), (now, value) in pairwise(rows) if now > begin]
        mean = sum(step * value for step, value in recent) / sum(step for step, _ in recent) if recent else rows[-1][1]
        if rows[-1][1] > -1e299:
            yield name or None, rows[-1][1], mean


def differences(case: Path) -> tuple[int, list[str]]:
    lines = sampled_lines(case, regions=())
    unmatched = [each for each in folder_results(case).quantities if each.name not in lines]
    count, missing = len(unmatched), list[str]()
    for path in sorted(case.glob("postProcessing/**/[0-9]*/*")):
        if path.with_name(f"{path.stem}_{path.parent.name}.dat").exists():
            continue  # The script ran the solver again.
        columns = list(columns_of(path)) if path.is_file() and path.stem != "histogram" else []
        for name, last, mean in sorted(columns, key=lambda column: column[0] is None):
            fitting = (
                each
                for each in unmatched
                if each.name.partition("/")[0] in path.parts
                and each.name.endswith(name or "")
                and each.last == last
                and math.isclose(each.mean or 0, mean, rel_tol=1e-9, abs_tol=1e-9 * abs(last))
            )
            if match := next(fitting, None):
                unmatched.remove(match)
            else:
                missing.append(f"{path.relative_to(case)}: {name} {last} {mean}")
    return count, missing + [f"not in a table: {each.name}" for each in unmatched]


def main(case: Path) -> int:
    tutorials = sys.argv[1:] or Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").split()
    equal = quantities = 0
    for name in tutorials:
        copy_tutorial(name, case, steps=10)
        make_serial(case)
        run_allrun(case)
        count, wrong = differences(case)
        print(f"{count:4} quantities, {len(wrong)} differ: {name}", *wrong[:5], sep="\n    ", flush=True)
        equal += count > 0 and not wrong
        quantities += count
        shutil.rmtree(case)
    print(f"{equal} of {len(tutorials)} tutorials equal their tables, with {quantities} quantities")
    return 0 if equal == len(tutorials) else 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch, "case")))
