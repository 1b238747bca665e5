"""Runs `sam build` and `sam deploy` on a temporary copy of the installed code.

The copy is laid out like a checkout. So a wheel deploys just as a checkout does, and a samconfig.toml that was saved
for another stack, account or region has no effect.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import replydesk
import replydesk_admin
from replydesk.domain.errors import UserError
from replydesk_ops import paths
from replydesk_ops.cli import output

PROGRAMS = ("sam", "make", "python3.12", "uv")


def missing_programs() -> list[str]:
    return [name for name in PROGRAMS if not shutil.which(name, path=_search_path())]


def company_code(folder: Path) -> list[Path]:
    return [folder / name for name in ("tools.py", "actions.py") if (folder / name).is_file()]


@contextmanager
def temporary_project() -> Iterator[Path]:
    """Yield a folder that holds what `sam build` reads. It is in the home, because a build can outgrow /tmp."""
    paths.home().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="build-", dir=paths.home()) as temporary:
        project = Path(temporary)
        for package in (replydesk, replydesk_admin):
            target = project / "functions" / package.__name__
            shutil.copytree(package.__path__[0], target, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copytree(paths.bundled("infra/requirements"), project / "infra/requirements")
        for name in ("template.yaml", "infra/Makefile", "infra/package.py"):
            shutil.copyfile(paths.bundled(name), project / name)
        yield project


def sam_build(project: Path, folder: Path) -> None:
    """Build the functions, with the `tools.py` and `actions.py` of the knowledge folder."""
    # The files are copied, because make would expand a `$` in the folder's path.
    (project / "kb").mkdir()
    for file in company_code(folder):
        shutil.copyfile(file, project / "kb" / file.name)
    _run(project, "build", "--parallel", REPLYDESK_KB="kb")


def sam_deploy(project: Path, stack: str, region: str, parameters: Mapping[str, str], tags: Mapping[str, str]) -> None:
    """Create or update the stack. SAM keeps a parameter that is not given, but removes a tag that is not given."""
    options = ["--stack-name", stack, "--region", region, "--capabilities", "CAPABILITY_IAM"]
    options += ["--resolve-s3", "--s3-prefix", stack]
    options += ["--no-confirm-changeset", "--no-fail-on-empty-changeset", "--no-progressbar"]
    if parameters:
        options += ["--parameter-overrides", *(f"{name}={_quoted(value)}" for name, value in parameters.items())]
    if tags:
        options += ["--tags", *(f"{_quoted(name)}={_quoted(value)}" for name, value in tags.items())]
    _run(project, "deploy", *options)


def _quoted(value: str) -> str:
    """Quote a value for SAM's own parser, which would otherwise end it at a space and reject an empty one."""
    return '"' + value.replace('"', '\\"') + '"'


def _search_path() -> str:
    """Return PATH and this Python's own folder, which has uv after `make install` even if it is not activated."""
    return os.pathsep.join([*os.get_exec_path(), str(Path(sys.executable).parent)])


def _run(project: Path, command: str, *options: str, **variables: str) -> None:
    """Run SAM, and pass on its output as progress. It has no input, so it cannot wait for an answer."""
    with subprocess.Popen(
        ["sam", command, *options],
        cwd=project,
        env=os.environ | {"PATH": _search_path(), "PYTHONUNBUFFERED": "1", **variables},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as process:
        for line in process.stdout or ():
            if line.strip():
                output.remark(f"  {line.rstrip()}")
    if process.returncode:
        raise UserError(f"`sam {command}` failed, for the reason that it gives above. Fix that, and run this again.")
