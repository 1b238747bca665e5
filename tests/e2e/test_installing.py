"""replydesk works when its wheel is installed outside the checkout, with the newest libraries that it allows."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from replydesk_ops.local.customer import write_email

ROOT = Path(__file__).parents[2]
UV = Path(sys.executable).with_name("uv")
_PLACES = {
    "functions/": "",
    "infra/replydesk_ops/": "replydesk_ops/",
    "kb/": "replydesk_ops/bundled/kb/",
    "template.yaml": "replydesk_ops/bundled/template.yaml",
    **{f"infra/{name}": f"replydesk_ops/bundled/infra/{name}" for name in ("Makefile", "package.py", "requirements/")},
}


def run(*command, cwd=ROOT):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(UV, "build", "--quiet", "--wheel", "--out-dir", folder)
    return next(folder.glob("*.whl"))


def test_wheel_holds_both_packages_the_build_files_and_the_sample_and_nothing_else(wheel):
    tracked = run("git", "ls-files", "--cached", "--others", "--exclude-standard").splitlines()
    expected = {path.replace(old, new, 1) for path in tracked for old, new in _PLACES.items() if path.startswith(old)}

    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == expected


def test_installed_wheel_answers_an_email(wheel, tmp_path):
    run(UV, "venv", "--quiet", "--python", sys.executable, tmp_path / "env")
    run(UV, "pip", "install", "--quiet", "--python", tmp_path / "env", wheel)
    (tmp_path / "mail.eml").write_bytes(write_email("a@b.example", "c@d.example", "Hi", "How long is the free trial?"))
    receipt = json.loads(run(tmp_path / "env/bin/replydesk", "receive", "mail.eml", "--json", cwd=tmp_path))

    assert "14 days" in receipt["reply"]
