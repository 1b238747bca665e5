"""Fills one function's folder for `sam build`: the code, the parts of its libraries that it loads, and bytecode.

It needs only the standard library and uv. Wheels are chosen for Lambda and never run here, so Docker is not needed.
"""

import argparse
import compileall
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from py_compile import PycInvalidationMode

ROOT = Path(__file__).absolute().parents[1]
# Lambda allows 250 MiB, unzipped.
MAX_MIB = 245
PLATFORM = "x86_64-manylinux_2_34"

_NEVER_LOADED = (
    "PIL/_avif.*",
    "PIL/_imagingft.*",
    "aws_lambda_powertools/event_handler/openapi/swagger_ui",
    "bin",
    "chromadb/test",
    "llama_index/core/_static/nltk_cache",
    "numpy/**/tests",
    "numpy/_core/include",
    "numpy/f2py",
    "pillow.libs/libavif-*",
    "pillow.libs/libfreetype-*",
    "pillow.libs/libharfbuzz-*",
    "sqlalchemy/**/*_cy.*.so",  # SQLAlchemy has a pure-Python version of each
    "sqlalchemy/testing",
    "**/*.pyi",
    "**/*.dist-info/RECORD",
    "**/*.dist-info/sboms",
)
# LlamaIndex loads these only to count tokens, which none of our functions asks it to do.
_TOKEN_COUNTER = ("llama_index/core/_static/tiktoken_cache", "regex", "regex-*", "tiktoken*")
_NEVER_LOADED_BY = dict.fromkeys(("console", "publish", "search"), _TOKEN_COUNTER)
# The retrieve function would be too large with bytecode for everything. These modules still load without it.
_SELDOM_LOADED = re.compile(
    r"/(aws_lambda_powertools/(event_handler|utilities/parser)|sqlalchemy/dialects/(mssql|mysql|oracle)"
    r"|openai/(resources|types)/(admin|beta|realtime)|pydantic/v1|numpy/(ma|polynomial|testing)|PIL/\w+Plugin)\b"
)
# These libraries get no bytecode either. The publish function is larger still, and no customer waits for it to start.
_COMPILED_AT_START = {"publish": ("sqlalchemy",)}
_SERVICES = {"bedrock-runtime", "dsql", "dynamodb", "s3", "secretsmanager", "sesv2", "sns", "sqs", "ssm", "sts"}
# `sam local invoke` may be given a profile that signs in through one of these.
_SIGN_IN = {"signin", "sso", "sso-oidc"}


def package(folder: Path, group: str, code: Path | None, admin: bool = False) -> None:
    _install(ROOT / "infra" / "requirements" / f"{group}.txt", folder)
    for name in ("replydesk", "replydesk_admin") if admin else ("replydesk",):
        shutil.copytree(ROOT / "functions" / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for pattern in (*_NEVER_LOADED, *_NEVER_LOADED_BY.get(group, ())):
        _remove(list(folder.glob(pattern)))
    if not (code and _add_company_code(code, folder)):
        # A company's code may call any service. Our own code calls only these.
        models = (folder / "botocore" / "data").iterdir()
        _remove([model for model in models if model.is_dir() and model.name not in _SERVICES | _SIGN_IN])
    _compile(folder)
    _remove([cache for name in _COMPILED_AT_START.get(group, ()) for cache in (folder / name).rglob("__pycache__")])
    size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 2**20
    if size > MAX_MIB:
        sys.exit(f"{folder.name} is {size:.0f} MiB, over {MAX_MIB}. Remove a library from `{group}` in pyproject.toml.")
    print(f"{folder.name}: {size:.0f} MiB")


def _install(pins: Path, folder: Path) -> None:
    uv = shutil.which("uv") or shutil.which("uv", path=ROOT / ".venv" / "bin")
    if uv is None:
        sys.exit("`sam build` needs uv. Run `make install`, or put uv on PATH.")
    # Copy the files, because a hard link would share its content with uv's cache.
    options = ["--quiet", "--no-deps", "--only-binary", ":all:", "--link-mode", "copy", "--python-platform", PLATFORM]
    places = ["--python", sys.executable, "--target", str(folder), "--requirement", str(pins)]
    if subprocess.run([uv, "pip", "install", *options, *places], check=False).returncode:
        sys.exit(f"uv could not install {pins.name}. See its message above.")
    (folder / ".lock").unlink(missing_ok=True)


def _add_company_code(file: Path, folder: Path) -> bool:
    if not file.parent.is_dir():
        sys.exit(f"No knowledge folder at {file.parent.absolute()}. Set REPLYDESK_KB to yours.")
    if not file.is_file():
        return False
    code = file.read_bytes()
    try:
        compile(code.decode(json.detect_encoding(code), "replace"), file, "exec")
    except (SyntaxError, ValueError) as error:
        sys.exit(f"{file} is not valid Python 3.12: {error}. Fix the file, or remove it.")
    (folder / "kb").mkdir()
    (folder / "kb" / file.name).write_bytes(code)
    return True


def _remove(paths: list[Path]) -> None:
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def _compile(folder: Path) -> None:
    """Write bytecode now. Lambda's folder is read-only, so otherwise every cold start would compile again.

    The bytecode is not checked against the source's modification time, because a zip does not keep that exactly.
    """
    compileall.compile_dir(
        folder,
        quiet=2,
        rx=_SELDOM_LOADED,
        workers=0,
        invalidation_mode=PycInvalidationMode.UNCHECKED_HASH,
        stripdir=folder,
        prependdir="/var/task",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("group", help="a dependency group that has pins in infra/requirements")
    parser.add_argument("--code", type=Path, help="the company's tools.py or actions.py, which goes in if it exists")
    parser.add_argument("--admin", action="store_true", help="add replydesk_admin")
    package(**vars(parser.parse_args()))
