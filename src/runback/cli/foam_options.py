"""The options that several OpenFOAM commands share."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Annotated, Any, Literal

import typer

from runback.folders import user_path

ClusterName = Annotated[
    str | None,
    typer.Option("--cluster", metavar="NAME", help="A cluster in your config, or `local` for this machine."),
]
Words = list[str] | None


def _flag(flag: str, text: str, metavar: str | None = None) -> Any:
    return typer.Option(flag, help=text, metavar=metavar, rich_help_panel="Submit", show_default=False)


TrialFlag = Annotated[bool | None, _flag("--trial/--no-trial", "Run the solver's first steps in a copy first.")]
TrialOnlyFlag = Annotated[bool, _flag("--trial-only", "Run that trial, and submit nothing.")]


def trial_mode(trial: bool | None, trial_only: bool) -> Literal["before", "only", "no"] | None:
    if trial_only and trial is False:
        raise typer.BadParameter("It can't go with --no-trial.", param_hint="--trial-only")
    if trial_only:
        return "only"
    if trial is None:
        return None
    return "before" if trial else "no"


@dataclass(frozen=True)
class SubmitFlags:
    """Those of every command that submits. Each has the name of the tools' argument."""

    script: Annotated[str | None, _flag("--script", "The script to run, if not Allrun.")] = None
    script_args: Annotated[Words, _flag("--script-arg", "An argument for the script.", "WORD")] = None
    set_entries: Annotated[Words, _flag("--set", "Change an entry for this job only.", "FILE:ENTRY=VALUE")] = None
    save_entries: Annotated[bool, _flag("--save-entries", "Also write the --set entries into the case.")] = False
    compute: Annotated[str | None, _flag("--compute", "Numbers to compute at the job's end.", "FILE.toml")] = None
    label: Annotated[str | None, _flag("--label", "A name for the job in the list of jobs.")] = None
    sbatch_args: Annotated[Words, _flag("--sbatch-arg", "For the scheduler, such as --time=2:00:00.", "OPTION")] = None
    extra_paths: Annotated[Words, _flag("--extra-path", "A file or folder outside the case to upload.", "PATH")] = None
    continue_from: Annotated[Words, _flag("--continue-from", "Continue in this ended job's folder.", "JOB")] = None
    check: Annotated[bool, _flag("--check/--no-check", "Check each case first, as by default.")] = True
    ignore: Annotated[Words, _flag("--ignore", "Turn off one rule of the check.", "RULE")] = None
    trial: TrialFlag = None
    trial_only: TrialOnlyFlag = False
    resubmit: Annotated[bool, _flag("--resubmit", "Submit even if the same job is active.")] = False

    def as_arguments(self, cases: Sequence[str]) -> dict[str, Any]:
        """Those that were given, as the tools take them. A malformed --set or --compute raises WrongCall."""
        from runback.foam.entries import parse_settings

        defaults = asdict(SubmitFlags())
        arguments = {name: value for name, value in asdict(self).items() if value not in (defaults[name], [], "")}
        arguments.pop("trial_only", None)
        if mode := trial_mode(self.trial, self.trial_only):
            arguments["trial"] = mode
        if self.set_entries:
            arguments["set_entries"] = parse_settings(self.set_entries)
        if self.compute:
            from runback.foam.compute.entries import read_compute_file

            arguments["compute"] = read_compute_file(user_path(self.compute))
        # A path that was typed here may start from the working folder, and not from the case.
        script = self.script
        if script and os.path.isfile(script) and not any(os.path.isfile(os.path.join(case, script)) for case in cases):
            arguments["script"] = os.path.abspath(script)
        return arguments
