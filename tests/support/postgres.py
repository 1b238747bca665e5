"""Starts a throw-away PostgreSQL server, which listens only on a Unix socket in its own folder."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg

USER = "admin"
_NOT_DURABLE = {"fsync": "off", "full_page_writes": "off", "synchronous_commit": "off"}


def programs():
    """Return the folder of PostgreSQL's server programs, or None. Debian keeps them off the PATH."""
    if found := shutil.which("initdb"):
        return Path(found).resolve().parent
    installed = [initdb.parent for initdb in Path("/usr/lib/postgresql").glob("*/bin/initdb")]
    return max(installed, key=lambda folder: float(folder.parent.name), default=None)


class Postgres:
    """A context manager for one server, with the C collation that Aurora DSQL has. `settings` are the server's."""

    def __init__(self, **settings):
        self._settings = {"listen_addresses": "", **_NOT_DURABLE, **settings}
        self._server = None
        # PostgreSQL refuses to run as root.
        nobody = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
        self._account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []} if nobody else {}

    def __enter__(self):
        # Not under pytest's folder, which other users cannot enter, and whose path is too long for a socket.
        self.folder = Path(tempfile.mkdtemp(prefix="replydesk-pg-"))
        try:
            if self._account:
                # Our group may enter, for the built functions, which run without root's powers.
                os.chown(self.folder, self._account["user"], os.getegid())
                self.folder.chmod(0o750)
            options = ["--no-sync", "--locale=C", "--encoding=UTF8", "--auth=trust", f"--username={USER}"]
            initdb = [programs() / "initdb", *options, "data"]
            ran = subprocess.run(initdb, cwd=self.folder, capture_output=True, text=True, **self._account)
            assert ran.returncode == 0, ran.stderr
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self.folder)

    def url(self, database="postgres"):
        return f"postgresql://{USER}@/{database}?host={self.folder}"

    def connect(self, database="postgres"):
        return psycopg.connect(self.url(database), autocommit=True)

    def run(self, sql):
        """Run SQL as the administrator, outside every check, and return any rows."""
        with self.connect() as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else None

    @contextmanager
    def stopped(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    def start(self):
        settings = [f"--{name}={value}" for name, value in self._settings.items()]
        command = [programs() / "postgres", "-D", "data", "-k", self.folder, *settings]
        with (self.folder / "log").open("ab") as log:
            self._server = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log, **self._account)
        while True:
            assert self._server.poll() is None, (self.folder / "log").read_text()
            try:
                return self.connect().close()
            except psycopg.OperationalError:
                time.sleep(0.02)

    def stop(self):
        """Stop the server, and cut off its clients."""
        if self._server:
            self._server.send_signal(signal.SIGINT)
            self._server.wait()
            self._server = None
