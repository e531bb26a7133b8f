"""What the commands of a script read and change. One that is not listed here might change anything."""

import re
from dataclasses import dataclass
from enum import IntEnum

from runback.foam.facts.folders import RANK_NAME, TIME_NAME
from runback.foam.facts.programs import HELP_OPTIONS, utility_prints_end
from runback.foam.script.step import Step


class MeshChange(IntEnum):
    NONE = 0
    CELLS = 1
    """It may add patches too, but keeps those that there are."""
    PATCHES = 2
    """It may drop patches, or change their type."""
    ALL = 3


@dataclass(frozen=True)
class Effects:
    """What a program does to the case's inputs, apart from the files that its arguments name."""

    reads: str | None = None
    """The dictionary in system/ that it can't do without."""
    mesh: MeshChange = MeshChange.NONE
    creates: tuple[str, ...] = ()
    rewrites: tuple[str, ...] = ()


def _all(names: str, effects: Effects) -> dict[str, Effects]:
    return dict.fromkeys(names.split(), effects)


_SET_UP_THE_SHELL = _all(
    """cd pushd popd export unset set local declare shopt module ml spack conda mamba micromamba ulimit umask shift
    getopts read mapfile readarray trap alias let exit return break continue wait exec hash foamInit""",
    Effects(),
)
_ONLY_READ = _all(
    """: test [ [[ true false echo printf pwd dirname basename readlink realpath nproc seq expr bc date hostname uname
    id whoami env printenv cat grep egrep fgrep cut tr wc head tail uniq paste ls stat du df free type which command
    lscpu squeue sinfo nodeset mktemp getApplication getSolver getNumberOfProcessors isTest notTest isParallel
    notParallel isTrue canCompile foamListRegions getconf hostlist sacct qstat nvidia-smi jq tac""",
    Effects(),
)
SHELL_COMMANDS = {
    **_SET_UP_THE_SHELL,
    **_ONLY_READ,
    **_all("sleep sort chmod mkdir rmdir m4 gnuplot restore0Dir", Effects()),
}

_FIELDS = ("0",)
_EDGES = ("constant/*.eMesh", "constant/extendedFeatureEdgeMesh")
UTILITIES: dict[str, Effects] = {
    **_all(
        """blockMesh checkMesh patchSummary foamListTimes foamLog foamToVTK foamToEnsight paraFoam reconstructPar
        setsToZones makeFaMesh transformPoints renumberMesh setSet foamFormatConvert surfaceCheck surfaceInertia
        faceAgglomerate viewFactorsGen createExternalCoupledPatchGeometry createZones reorderPatches decomposePar
        redistributePar""",
        Effects(),
    ),
    **_all(
        """surfaceTransformPoints surfaceOrient surfaceConvert surfaceAdd surfaceMeshExtract
        surfaceRefineRedGreen surfaceBooleanFeatures""",
        Effects(creates=("constant/triSurface", "constant/geometry")),
    ),
    **_all(
        "refineMesh refineHexMesh refineWallLayer collapseEdges subsetMesh mirrorMesh", Effects(mesh=MeshChange.CELLS)
    ),
    **_all(
        "stitchMesh mergeOrSplitBaffles splitBaffles autoPatch createNonConformalCouples",
        Effects(mesh=MeshChange.PATCHES),
    ),
    **_all(
        """extrude2DMesh foamyHexMesh foamyQuadMesh PDRblockMesh polyDualMesh mergeMeshes reconstructParMesh cloneMesh
        fluentMeshToFoam fluent3DMeshToFoam gmshToFoam ideasUnvToFoam ansysToFoam star4ToFoam plot3dToFoam cfx4ToFoam
        gambitToFoam datToFoam star3ToFoam sammToFoam mshToFoam vtkUnstructuredToFoam zeroDimensionalMesh
        netgenNeutralToFoam tetgenToFoam ccmToFoam cartesianMesh cartesian2DMesh tetMesh pMesh""",
        Effects(mesh=MeshChange.ALL),
    ),
    **_all(
        """potentialFoam postProcess foamPostProcess applyBoundaryLayer setExprFields boxTurb setWaves
        setAtmBoundaryLayer dsmcInitialise mdInitialise PDRsetFields""",
        Effects(creates=_FIELDS),
    ),
    **_all("mapFields mapFieldsPar setExprBoundaryFields createZeroDirectory", Effects(rewrites=_FIELDS)),
    "splitMeshRegions": Effects(mesh=MeshChange.ALL, creates=("constant/*/polyMesh",)),
    "extrudeToRegionMesh": Effects("extrudeToRegionMeshDict", MeshChange.PATCHES, creates=("constant/*/polyMesh",)),
    "changeDictionary": Effects("changeDictionaryDict", MeshChange.ALL, rewrites=_FIELDS),
    "createBoxTurb": Effects(mesh=MeshChange.ALL, creates=_FIELDS),
    "topoSet": Effects("topoSetDict"),
    "setFields": Effects("setFieldsDict"),
    "setAlphaField": Effects("setAlphaFieldDict"),
    "surfaceFeatureExtract": Effects("surfaceFeatureExtractDict", creates=_EDGES),
    "surfaceFeatures": Effects(creates=_EDGES),
    "snappyHexMesh": Effects("snappyHexMeshDict", MeshChange.PATCHES),
    "createPatch": Effects("createPatchDict", MeshChange.PATCHES),
    "createBaffles": Effects("createBafflesDict", MeshChange.PATCHES),
    "extrudeMesh": Effects("extrudeMeshDict", MeshChange.ALL),
}

PROGRAMS = {**SHELL_COMMANDS, **UTILITIES}
MESHERS = {"blockMesh", *(name for name, effects in UTILITIES.items() if effects == Effects(mesh=MeshChange.ALL))}

# A case that has system/NAMEDict is meant to run these.
CHANGE_THE_MESH_BY_DICT = (
    "snappyHexMesh", "foamyHexMesh", "extrudeMesh", "extrude2DMesh", "extrudeToRegionMesh", "refineMesh", "mirrorMesh",
    "topoSet", "createZones", "createPatch", "createBaffles", "createNonConformalCouples", "changeDictionary",
)  # fmt: skip
SET_FIELDS_BY_DICT = ("setFields", "setExprFields", "setAlphaField", "funkySetFields", "setWaves", "mapFields")

WRITE_LAST_ARGUMENT = {"cp", "ln", "rsync"}
WRITE_ANY_ARGUMENT = {"mv", "rm", "touch", "tee", "gunzip", "gzip", "chemkinToFoam", "dos2unix"}
EDIT_WHEN_TOLD = {
    "sed": r"-[a-zA-Z]*i|--in-place",
    "awk": r"-i",
    "gawk": r"-i",
    "foamDictionary": r"-(set|add|remove|merge)",
}
"""The option with which a reader changes the files that it is given."""
WRITE_FROM_WITHIN = {
    "sed": r"(^|[;/} \d$])g?w \S",
    "awk": r"print[^;}]*>|system *\(",
    "gawk": r"print[^;}]*>|system *\(",
    "sort": r"^(-o|--output)",
    "find": r"^-(delete|exec|ok|fprint)",
    "scontrol": r"^(update|requeue|hold|release|suspend|resume)",
    "foamListTimes": r"^-rm",
}
"""An argument with which a reader changes other things, which we can't name."""

_ENVIRONMENT = re.compile(
    r"Functions|bashrc|profile|/etc/|activate|/init/|(\b|_)(env|setvars|modules?)(\b|_)"
    r"|(^|/)(of|(?i:openfoam))[-\d.]*(sh)?$"
)
# Sites and add-ons bring programs of their own, which follow OpenFOAM's way with names.
_MAKES_A_MESH = re.compile(r"(?!check|reconstruct|clean)\w+Mesh|\w+ToFoam|gmsh")
_SETS_FIELDS = re.compile(r"\w*([sS]et|map)\w*Fields?(Par)?|potentialFoam")
_OPENFOAM = re.compile(r"\w*(Mesh|Par|Fields?|Foam|Patch|Baffles|Set|Points)\w*|(foam|surface|clean|restore0)\w+")


def is_openfoam(step: Step) -> bool:
    return step.name in UTILITIES or _OPENFOAM.fullmatch(step.name) is not None


def makes_a_mesh(step: Step) -> bool:
    return step.name in MESHERS or _MAKES_A_MESH.fullmatch(step.name) is not None


def sets_fields(step: Step) -> bool:
    return step.name in SET_FIELDS_BY_DICT or _SETS_FIELDS.fullmatch(step.name) is not None


def prepares(step: Step) -> bool:
    """Whether it changes the mesh or the fields that a solver starts from."""
    effects = UTILITIES.get(step.name, Effects())
    return bool(effects.mesh or effects.rewrites) or makes_a_mesh(step) or sets_fields(step)


def sets_up_the_shell(step: Step) -> bool:
    """Sites give OpenFOAM's environments aliases such as `of2412`."""
    return step.program in _SET_UP_THE_SHELL or is_sourcing(step) or re.fullmatch(r"of\d+", step.program) is not None


def is_sourcing(step: Step) -> bool:
    return step.program in (".", "source")


def loads_an_environment(step: Step) -> bool:
    return is_sourcing(step) and _ENVIRONMENT.search(" ".join(step.operands[:1])) is not None


def asks_for_help(step: Step) -> bool:
    return len(step.args) == 1 and step.args[0] in HELP_OPTIONS


def edits_in_place(step: Step) -> bool:
    option = EDIT_WHEN_TOLD.get(step.name)
    return option is not None and any(re.match(option, word) for word in step.args)


def writes_from_within(step: Step) -> bool:
    argument = WRITE_FROM_WITHIN.get(step.name)
    return argument is not None and any(re.search(argument, word) for word in step.args)


def only_reads(step: Step) -> bool:
    """Its output may still be sent to a file."""
    if step.name in EDIT_WHEN_TOLD or step.name in WRITE_FROM_WITHIN:
        return not edits_in_place(step) and not writes_from_within(step)
    return step.name in _ONLY_READ or asks_for_help(step)


def changed_arguments(step: Step) -> tuple[str, ...]:
    """The files among its arguments that it writes or removes."""
    if step.name in WRITE_ANY_ARGUMENT:
        return step.operands
    if step.name in WRITE_LAST_ARGUMENT or edits_in_place(step):
        return step.operands[-1:]
    return ()


def is_case_data(path: str) -> bool:
    """Whether the path leads into the case's settings, mesh or fields."""
    folders = path.split("/")[:-1]
    return any(
        part in ("system", "constant") or TIME_NAME.fullmatch(part) or RANK_NAME.fullmatch(part) for part in folders
    )


def is_hidden_utility(step: Step) -> bool:
    """Whether it surely runs, and sends its errors away from the job's own output."""
    is_certain = not step.conditional and not step.captured and not asks_for_help(step)
    return is_certain and step.hides_errors and utility_prints_end(step.name)
