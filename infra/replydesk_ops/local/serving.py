"""Starts the servers and the background worker for `replydesk serve`.

The ports are opened first, so that a port that is in use stops the command before it does any work.
"""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from replydesk_ops import paths
from replydesk_ops.local.loopback import HOST, listen, port_of
from replydesk_ops.local.server_urls import already_served, announcing, served_url
from replydesk_ops.target import open_services


class Addresses(NamedTuple):
    """Where the running servers can be reached."""

    console: str
    """The console's URL, including its access token."""
    token: str
    address: str
    """The support address that customers write to."""
    smtp: str | None = None
    endpoint: str | None = None


@contextmanager
def serve_local(kb: Path | None, port: int, smtp_port: int, person: str, *, demo: bool = False) -> Iterator[Addresses]:
    """Run the console, the SMTP server, the AWS endpoint and the worker on the local stack, or on the demo's."""
    # The server that has the home usually has the ports too, and other ports would not help.
    if not demo and served_url(paths.home(), "console"):
        raise already_served(paths.home())
    with ExitStack() as running:
        web = running.enter_context(listen(port, "--port"))
        mail = running.enter_context(listen(smtp_port, "--smtp-port"))

        from replydesk_admin.console.console_request import ConsoleConfig
        from replydesk_ops.local.console import write_pages
        from replydesk_ops.local.console.server import serve_console
        from replydesk_ops.local.console.simulated_customer import SimulatedCustomer
        from replydesk_ops.local.endpoint import serve_aws
        from replydesk_ops.local.smtp import serve_smtp
        from replydesk_ops.local.stack import LocalStack
        from replydesk_ops.local.worker import Worker

        url = f"http://{HOST}:{port_of(web)}"
        if demo:
            from replydesk_ops.demo.week import open_demo_stack

            stack, kb = running.enter_context(open_demo_stack(url)), paths.bundled("kb")
        else:
            stack = running.enter_context(closing(LocalStack(paths.home(), console_url=url)))
        running.enter_context(announcing(stack.home, "console", url))
        endpoint = running.enter_context(serve_aws(stack))
        worker = Worker(stack, stack.folder_to_refresh(kb))
        smtp = f"{HOST}:{port_of(mail)}"
        local_pages = SimulatedCustomer(stack, smtp, worker.watcher)
        site = ConsoleConfig(stack.services, person, local_pages=local_pages, demo=demo)
        running.enter_context(worker.running())
        running.enter_context(serve_smtp(stack, mail))
        console = running.enter_context(serve_console(site, web, write_pages.router))
        yield Addresses(console, site.token, stack.services.live_settings().address, smtp, endpoint)


@contextmanager
def serve_deployed(stack: str, port: int, person: str) -> Iterator[Addresses]:
    """Run only the console, against a deployed stack. There is no SMTP server, because its mail comes through SES."""
    with listen(port, "--port") as web, open_services(stack) as services:
        from replydesk_admin.console.console_request import ConsoleConfig
        from replydesk_ops.local.console.server import serve_console

        # Read the settings now, so that credentials without access to the stack fail here and not on every page.
        address = services.live_settings().address
        site = ConsoleConfig(services, person, stack=stack)
        with serve_console(site, web) as console:
            yield Addresses(console, site.token, address)
