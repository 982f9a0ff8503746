"""Running the application on a socket."""

import asyncio
import signal
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import uvicorn
from fastapi import FastAPI

from engross.schemas.errors import InvalidRequest

_GRACE_SECONDS = 5
_THREADS = 48


def listen(host: str, port: int) -> socket.socket:
    """Connections wait here from now on, so that none is refused while the rest starts."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise InvalidRequest(
            f"Cannot listen on {host} port {port} ({error}). Choose another with --host or --port."
        ) from None
    # Connections inherit this. Without it an answer's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def server_for(app: FastAPI) -> uvicorn.Server:
    """Its own access log would hold paths and queries, so it is off."""
    return uvicorn.Server(
        uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
    )


async def serve_until_signalled(app: FastAPI, listener: socket.socket, announce: Callable[[], None]) -> None:
    """On SIGTERM or Ctrl-C, answer the requests in hand and return. That holds from `announce` on."""
    # More than the heavy requests that can be in hand, so that they never hold every thread.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))
    server = server_for(app)
    # uvicorn raises the signal again once it has stopped, which would turn an orderly end into a failure.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, server.handle_exit)
    announce()
    await server.serve([listener])
