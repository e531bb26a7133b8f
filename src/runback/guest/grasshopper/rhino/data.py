"""A component's parameters, and the data and geometry that they hold."""

from __future__ import annotations

import json
from typing import Any

import Rhino
import Rhino.FileIO
import Rhino.Geometry
import Rhino.Runtime
import System
from Grasshopper import DataTree  # pyright: ignore[reportAttributeAccessIssue]
from Grasshopper.Kernel import GH_Component, IGH_Param
from Grasshopper.Kernel.Data import GH_Path
from Grasshopper.Kernel.Types import IGH_Goo
from System.Collections.Generic import List  # pyright: ignore[reportMissingImports]

from .. import kinds
from ..matching import Iteration, match
from ..previews import BRANCHES_SHOWN, branch_preview, item_preview, items_shown
from ..shapes import is_geometry, is_rhino3dm, measure
from ..trees import path_indices
from ..values import PLAIN, RHINO3DM, Library, decode, encode, is_tree


def concrete(item: Any) -> Any:
    """pythonnet shows only an interface's members on an object that was returned as one."""
    return getattr(item, "__implementation__", item)


def _to_archive(shape: object) -> dict[str, Any] | None:
    if not isinstance(shape, Rhino.Geometry.GeometryBase):
        return None
    options = Rhino.FileIO.SerializationOptions()
    options.RhinoVersion = 8  # The newest that rhino3dm 8 reads.
    return json.loads(shape.ToJSON(options))


def _tree(branches: list[tuple[str, list[Any]]]) -> Any:
    tree = DataTree[System.Object]()
    for text, items in branches:
        path = GH_Path(System.Array[System.Int32](path_indices(text)))  # pyright: ignore
        tree.EnsurePath(path)
        for item in items:
            tree.Add(item, path)
    return tree


def _meshed(shape: Any) -> Any:
    brep = shape.ToBrep() if isinstance(shape, Rhino.Geometry.Surface) else shape
    if not isinstance(brep, Rhino.Geometry.Brep):
        return shape
    mesh = Rhino.Geometry.Mesh()
    for face in Rhino.Geometry.Mesh.CreateFromBrep(brep, Rhino.Geometry.MeshingParameters.Default) or ():  # pyright: ignore[reportArgumentType]
        mesh.Append(face)
    return mesh if mesh.Faces.Count else shape


RHINO_COMMON = Library(
    lambda: Rhino.Geometry,
    to_archive=_to_archive,
    from_archive=lambda archive: Rhino.Runtime.CommonObject.FromJSON(json.dumps(archive)),
    tree=_tree,
    guid=System.Guid,
    meshed=_meshed,
)


def parameters(component: GH_Component) -> tuple[list[IGH_Param], list[IGH_Param]]:
    """The inputs and outputs that are the script's variables, which `script` and `out` are not."""
    inputs, outputs = component.Params.Input, component.Params.Output
    return [one for one in inputs if is_variable(one)], [one for one in outputs if is_variable(one)]


def is_variable(parameter: Any) -> bool:
    return str(parameter.ComponentGuid) == kinds.SCRIPT_VARIABLE


def variable(parameter: Any) -> str:
    return parameter.NickName


def trial_iterations(inputs: list[Any], overrides: dict[str, Any]) -> list[Iteration]:
    """What a call's values make, matched by their inputs' access."""
    return match(overrides, {variable(one): str(one.Access) for one in inputs})


def makes_iterations(parameter: Any) -> bool:
    tree = parameter.VolatileData
    return {"item": max(tree.DataCount, tree.PathCount), "list": tree.PathCount}.get(str(parameter.Access), 1) > 1


def branch_counts(parameter: Any) -> list[tuple[str, int]]:
    tree = parameter.VolatileData
    return [(tree.Paths[index].ToString(), tree.get_Branch(index).Count) for index in range(tree.PathCount)]


def preview(parameter: Any) -> dict[str, Any]:
    """Each item that crosses into Python costs time, so only those that are shown do. .NET counts the rest."""
    tree = parameter.VolatileData
    branches = []
    for index in range(min(tree.PathCount, BRANCHES_SHOWN)):
        branch = tree.get_Branch(index)
        first = [branch[position] for position in range(items_shown(branch.Count, tree.PathCount))]
        branches.append(branch_preview(tree.Paths[index].ToString(), branch.Count, first, _describe))
    return {
        "name": parameter.Name,
        "nickname": variable(parameter),
        "access": str(parameter.Access),
        "source_count": parameter.SourceCount,
        "volatile_data_count": tree.DataCount,
        "path_count": tree.PathCount,
        "null_count": tree.DataCount - List[IGH_Goo](tree.AllData(True)).Count,
        "paths_preview": branches,
    }


def output_items(parameter: Any, returned: list[Any]) -> list[Any]:
    """Those that the entry returned, unless Grasshopper made others of them, as it makes geometry of a GUID."""
    tree = parameter.VolatileData
    converted = any(hasattr(kind, "GetType") and not is_geometry(kind) for kind in set(map(type, returned)))
    if tree.DataCount == len(returned) and not converted:
        return returned
    return [None if goo is None else goo.ScriptVariable() for goo in tree.AllData(False)]


def for_grasshopper(value: Any) -> Any:
    """An output with its rhino3dm geometry as RhinoCommon's, which is all that Grasshopper can draw or pass on."""
    if type(value) in PLAIN or not _holds_rhino3dm(value):
        return value
    if type(value) in (list, tuple):
        return type(value)(map(for_grasshopper, value))
    if is_tree(value):
        return _tree([(str(path), for_grasshopper(list(items))) for path, items in zip(value.Paths, value.Branches)])
    try:
        return decode(encode(value, RHINO3DM), RHINO_COMMON)
    except ValueError:
        return value


def geometry_probe() -> str:
    """Take a struct and a curve to JSON and back, as recording inputs and converting outputs do."""
    line = Rhino.Geometry.Line(Rhino.Geometry.Point3d(0.0, 0.0, 0.0), Rhino.Geometry.Point3d(3.0, 4.0, 0.0))
    copies = decode(encode([line, Rhino.Geometry.LineCurve(line)], RHINO_COMMON), RHINO_COMMON)
    if (copies[0].To.Y, copies[1].PointAtEnd.Y) != (4, 4):
        raise ValueError(f"a line came back as {copies}")
    return f"a line and a curve came back unchanged: {measure(copies[1])}, checksum {copies[1].DataCRC(0)}"


def mesh_probe() -> str:
    sphere = Rhino.Geometry.Sphere(Rhino.Geometry.Point3d(0.0, 0.0, 0.0), 1.0)
    measures = measure(_meshed(sphere.ToBrep()))
    if not (measures and measures.faces):
        raise ValueError(f"a sphere gave {measures}")
    return f"a sphere gave {measures.faces} faces"


def tree_probe() -> str:
    given = {"$type": "Tree", "branches": {"{0;1}": [1.5, None], "{2}": []}}
    returned = encode(decode(given, RHINO_COMMON), RHINO_COMMON)
    if returned != given:
        raise ValueError(f"a tree came back as {returned}")
    return "a tree came back unchanged"


def _holds_rhino3dm(value: Any) -> bool:
    if type(value) in (list, tuple):
        held = set(map(type, value))
        return any(map(is_rhino3dm, held)) or (bool(held & {list, tuple}) and any(map(_holds_rhino3dm, value)))
    if is_tree(value):
        return _holds_rhino3dm(list(value.AllData()))
    return is_rhino3dm(type(value))


def _describe(goo: Any) -> dict[str, Any]:
    return item_preview(goo.GetType().FullName, goo.ToString(), goo.ScriptVariable())
