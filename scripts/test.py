"""Set up everything that the tests need, then run them: python3 scripts/test.py [--slow] [PYTEST OPTIONS]

Python packages go into .venv, and other tools into .tools. As root on Debian or Ubuntu it also installs Slurm, sshd
and OpenFOAM with apt; elsewhere the tests that need those skip, and say why. Each step is skipped once it is done.

--slow adds the tests marked `slow`, and installs the large tools that they need.
"""

import os
import re
import shutil
import subprocess
import sys
import venv
from pathlib import Path

from installing import BIN, PINS, ROOT, TOOLS, can_use_apt, conda_install, install_debian_packages, run, succeeds
from wine import install_wine

DEBIAN_PACKAGES = (
    *("slurmctld", "slurmd", "slurm-client", "munge", "openssh-server", "openssh-client", "tcsh", "iproute2"),
    *("openfoam", "openmpi-bin", "shellcheck", "git"),
)
RHINO_STUBS = (
    *(f"{name}-stubs-typed==8.20.25157" for name in ("grasshopper", "rhino", "gh-io")),
    "dotnet-stubs==0.0.12",
)
MCP_INSPECTOR = "@modelcontextprotocol/inspector@2.12.0"
AGENT_CLIENTS = ("@anthropic-ai/claude-code@2.1.358", "@openai/codex@0.177.3", "@google/gemini-cli@0.72.0")
PYTHONNET = ("pythonnet==3.0.3", "rhino3dm==8.35.0")
GUEST_PYTHONS = ("3.9", "3.13")
IN_PARALLEL = ("-n", "3", "--dist", "loadfile")  # More workers than cores, since most tests wait for another process.
NO_TESTS = 5  # pytest's exit status


def install_python_packages() -> None:
    if not shutil.which("uv", path=BIN):
        venv.create(BIN.parent, with_pip=True, symlinks=sys.platform != "win32")
        run(BIN / "python", "-m", "pip", "install", "--quiet", *re.findall(r"(?m)^uv==\S+", PINS.read_text()))
    install = (BIN / "uv", "pip", "install", "--quiet", f"--python={BIN.parent}")
    run(*install, f"--requirements={PINS.name}", "--editable=.", "--compile-bytecode")
    run(*install, "--no-deps", f"--target={TOOLS / 'stubs'}", *RHINO_STUBS)


def install_openfoam_2412() -> None:
    # The package's launcher looks for its MPI library under this name, and runs in parallel only once it is there.
    mpi = TOOLS / "openfoam" / "lib" / "sys-mpich"
    if shutil.which("micromamba") and not mpi.exists():
        conda_install("openfoam", "openfoam=2412")
        mpi.symlink_to("mpich-3.3")


def install_guest_python(version: str) -> None:
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    if any(pyenv.glob(f"versions/{version}.*")) or (TOOLS / f"python{version}").is_dir():
        return
    if succeeds(BIN / "uv", "python", "find", "--system", "--no-project", version):
        return
    if shutil.which("micromamba"):
        conda_install(f"python{version}", f"python={version}")
    elif not succeeds(BIN / "uv", "python", "install", "--no-bin", version):
        print(f"Python {version} can't be had here, so the tests that need it will skip.")


def npm_install(name: str, *packages: str) -> None:
    npm, folder = shutil.which("npm"), TOOLS / name
    if npm and not all((folder / "node_modules" / package.rpartition("@")[0]).is_dir() for package in packages):
        run(npm, "install", "--prefix", folder, "--no-audit", "--no-fund", "--loglevel=error", *packages)


def install_agent_clients() -> None:
    npm_install("clients", *AGENT_CLIENTS)


def install_dotnet() -> None:
    """The .NET SDK, and pythonnet for Rhino 8's Python, to run the Grasshopper adapter against a C# stand-in."""
    if shutil.which("micromamba") and not (TOOLS / "dotnet" / "lib" / "dotnet").is_dir():
        conda_install("dotnet", "dotnet-sdk=8")
    target = (f"--python={BIN.parent}", "--python-version=3.9", f"--target={TOOLS / 'pythonnet'}")
    run(BIN / "uv", "pip", "install", "--quiet", *target, *PYTHONNET)


def install_grid_engine() -> None:
    if can_use_apt():
        # Debian would make a cluster of its own. The tests make theirs in a temporary folder.
        answer = b"gridengine-common shared/gridengineconfig boolean false\n"
        subprocess.run(["debconf-set-selections"], input=answer, check=True)
        install_debian_packages("gridengine-master", "gridengine-exec")


def install_site() -> None:
    if can_use_apt():
        install_debian_packages(
            "slurmdbd", "mariadb-server-core", "mariadb-client-core", "lmod", "libpam-oath", "oathtool"
        )


def install_browser() -> None:
    if can_use_apt():
        install_debian_packages("chromium")


def install_actionlint() -> None:
    if shutil.which("micromamba") and not (TOOLS / "actionlint" / "bin" / "actionlint").exists():
        conda_install("actionlint", "actionlint=1.7")


# To add a slow suite, mark its tests `slow` and name its installer here.
SLOW_INSTALLERS = (
    install_dotnet,
    install_grid_engine,
    install_site,
    install_browser,
    install_agent_clients,
    install_wine,
    install_actionlint,
)


def main() -> int:
    options = [option for option in sys.argv[1:] if option != "--slow"]
    install_python_packages()
    if can_use_apt():
        install_debian_packages(*DEBIAN_PACKAGES, *(() if shutil.which("npm") else ("nodejs", "npm")))
        install_openfoam_2412()
    for version in GUEST_PYTHONS:
        install_guest_python(version)
    npm_install("inspector", MCP_INSPECTOR)
    if "--slow" not in sys.argv:
        return pytest(*IN_PARALLEL, *options)
    for install in SLOW_INSTALLERS:
        install()
    # Each `-m` replaces the `not slow` of pyproject.toml. Wine runs alone: a busy core slows it tenfold.
    statuses = {pytest(*IN_PARALLEL, "-m", "not wine", *options), pytest("-m", "wine", *options)}
    return next(iter(statuses - {0, NO_TESTS}), min(statuses))


def pytest(*options: str) -> int:
    return subprocess.call([BIN / "pytest", *options], cwd=ROOT)


if __name__ == "__main__":
    sys.exit(main())
