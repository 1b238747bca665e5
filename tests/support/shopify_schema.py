"""Shopify's own schema of its Admin API, taken from its npm package on first use and kept in the virtual environment.

Tests that need it are skipped where npm is not installed, unless REQUIRE_NPM is set. A failed download fails them.
"""

import base64
import gzip
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from functools import cache
from pathlib import Path

import pytest
from graphql import build_client_schema

from replydesk.tools.connectors.shopify_queries import VERSION

PACKAGE, RELEASE = "@shopify/dev-mcp", "1.16.0"
SHA512 = "tqgRnK7sQhjew+htxtleTH23nXB5fZcsrhWgEkomsorGXvLOB2mh2upwZm8uzuTDNTZnqtLMe64yIwh6s2awtw=="
CACHED = Path(sys.prefix) / "shopify-schema" / f"{RELEASE}-admin-{VERSION}.json.gz"


@cache
def _introspection():
    if not CACHED.exists():
        _download()
    return json.loads(gzip.decompress(CACHED.read_bytes()))["data"]


@cache
def admin_schema():
    # The schema breaks a few of GraphQL's rules on deprecation, which would make every validation raise.
    return build_client_schema(_introspection(), assume_valid=True)


@cache
def required_access():
    """Shopify's sentence on the scopes that are needed, by a type's name and by a (type, field) pair."""
    types = _introspection()["__schema"]["types"]
    fields = {(each["name"], field["name"]): field for each in types for field in each.get("fields") or ()}
    described = {each["name"]: each for each in types} | fields
    return {name: each["requiredAccess"] for name, each in described.items() if each.get("requiredAccess")}


def _download():
    if shutil.which("npm") is None:
        assert not os.environ.get("REQUIRE_NPM"), "npm is not installed"
        pytest.skip("npm is not installed")
    CACHED.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHED.parent) as folder:
        command = ["npm", "pack", "--ignore-scripts", "--loglevel=error", f"{PACKAGE}@{RELEASE}"]
        packed = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300, check=False)
        assert packed.returncode == 0, f"npm could not fetch {PACKAGE}: {packed.stderr}"
        [archive] = Path(folder).glob("*.tgz")
        assert base64.b64encode(hashlib.sha512(archive.read_bytes()).digest()).decode() == SHA512
        with tarfile.open(archive) as package:
            schema = Path(folder, "schema")
            schema.write_bytes(package.extractfile(f"package/dist/data/admin_{VERSION}.json.gz").read())
        # Another worker may be downloading too, so the file appears whole or not at all.
        schema.replace(CACHED)
