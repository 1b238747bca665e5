"""Runs the SAM CLI that `make test-slow` installs, without network access."""

import json
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[2]
TOOLS = ROOT / ".venv" / "sam"

_TRANSLATE = """
import json, sys
from samtranslator.parser.parser import Parser
from samtranslator.translator.translator import Translator
from samtranslator.yaml_helper import yaml_parse

template = yaml_parse(sys.stdin.read())
template["Globals"]["Function"]["CodeUri"] = "s3://code/function.zip"
json.dump(Translator({}, Parser()).translate(template, {}), sys.stdout)
"""


def tool(name):
    assert (TOOLS / "bin" / name).exists(), "`make test-slow` installs SAM CLI"
    return TOOLS / "bin" / name


def lambda_python():
    """Return the Python 3.12 interpreter itself, without the packages of SAM's virtual environment."""
    return tool("python").resolve()


@cache
def translated():
    """Return the template after the SAM transform, as CloudFormation receives it."""
    source = (ROOT / "template.yaml").read_bytes()
    return json.loads(subprocess.check_output([tool("python"), "-c", _TRANSLATE], input=source))


def fresh_clone(folder):
    """Copy the files that git tracks or would add into `folder`, leaving out everything that was built."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    return folder


def sam_variables(scratch, **variables):
    """Return the environment variables that leave only sam, make, uv and python3.12 on PATH."""
    programs = {"sam": tool("sam"), "make": shutil.which("make"), "uv": Path(sys.executable).with_name("uv")}
    (scratch / "bin").mkdir(parents=True)
    for name, program in {**programs, "python3.12": lambda_python()}.items():
        (scratch / "bin" / name).symlink_to(program)
    # A last version check in the future stops SAM CLI from looking online for a newer version.
    (scratch / "metadata.json").write_text(json.dumps({"lastVersionCheck": 2**32, "telemetryEnabled": False}))
    return {"PATH": str(scratch / "bin"), "__SAM_CLI_APP_DIR": str(scratch), **variables}


def sam(*arguments, cwd, scratch, **variables):
    """Run `sam`, assert that it succeeds, and return its output."""
    environment = os.environ | sam_variables(scratch, **variables)
    ran = subprocess.run(
        [scratch / "bin" / "sam", *arguments], cwd=cwd, env=environment, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout + ran.stderr
