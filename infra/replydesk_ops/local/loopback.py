"""Listening sockets for `serve`. There is no way to ask for any interface but loopback."""

import os
import socket

from replydesk.domain.errors import UserError

HOST = "127.0.0.1"


def listen(port: int, option: str) -> socket.socket:
    """Port 0 takes a free one. `option` is the flag with which the user can choose another."""
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise UserError(
            f"Cannot listen on port {port}: {cause}. Give {option} another, or 0 for a free one."
        ) from error


def port_of(listener: socket.socket) -> int:
    return int(listener.getsockname()[1])
