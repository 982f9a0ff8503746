"""Commands that keep running."""

import asyncio
import os
import sys
from collections.abc import Callable
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING, Literal

from cyclopts import App

from engross.cli import text
from engross.cli.shell import Shell

if TYPE_CHECKING:
    from socket import socket

commands = App()
_LOOPBACK, _USUAL_PORT = "127.0.0.1", 8000


@commands.command
async def dev(*, port: int | None = None, shell: Shell) -> None:
    """Run the whole embedded stack, with the console and the HTTP API, until Ctrl-C.

    Parameters
    ----------
    port
        The console's and the API's. Without it 8000, or any other if that is taken.
    """
    from engross.embedded.keeper import free_port
    from engross.web.server import listen, url_of

    connection, keys = shell.engross.connection, shell.engross.keys
    async with AsyncExitStack() as stack:
        listener = stack.enter_context(listen(_LOOPBACK, free_port(_USUAL_PORT) if port is None else port))
        await connection.client(usual_ports=True)
        key = None
        if not shell.engross.settings.production:
            key = await keys.create("operator", holder="developer")
            stack.push_async_callback(keys.revoke, key.key_id)
        places: dict[str, object] = {
            "url": url_of(listener),
            "key": key and key.key,
            "temporal_address": connection.address,
            "temporal_ui": connection.ui_url,
        }
        way_in = "the key above, which lasts until Ctrl-C" if key else "a key from `engross key create`"

        def announce() -> None:
            url = places["url"]
            shell.show(places, text.fields(places))
            shell.note(f"\nOpen {url} and sign in with {way_in}.\nThe API is at {url}/docs")

        await _serve_on(listener, shell, announce)


@commands.command
async def serve(*, port: int = _USUAL_PORT, host: str = _LOOPBACK, shell: Shell) -> None:
    """Serve the HTTP API and the console until SIGTERM or Ctrl-C. Keys come from `engross key create`.

    Parameters
    ----------
    port
        0 takes any free one.
    host
        The address to listen on. Beyond loopback, put a proxy that speaks TLS in front.
    """
    from engross.web.server import listen, url_of

    with listen(host, port) as listener:
        await shell.engross.open()
        url = url_of(listener)
        await _serve_on(listener, shell, lambda: shell.show({"url": url}, f"Serving {url}"))


@commands.command
async def worker(*, queue: Literal["contracts", "previews"] | None = None, shell: Shell) -> None:
    """Run a worker until SIGTERM or Ctrl-C, then finish the steps in hand.

    Parameters
    ----------
    queue
        Serve only this queue.
    """
    options = [*(["--queue", queue] if queue else []), *(["--json"] if shell.as_json else [])]
    os.execv(sys.executable, [sys.executable, "-P", "-m", "engross.worker", *options])


async def _serve_on(listener: socket, shell: Shell, announce: Callable[[], None]) -> None:
    from engross.web.app import create_app
    from engross.web.server import serve_until_signalled, url_of

    shell.engross.parties.note_served_at(url_of(listener))
    # A Ctrl-C from the slow imports takes effect at this await, and not halfway through uvicorn's start.
    app = await asyncio.to_thread(create_app, shell.engross)
    await serve_until_signalled(app, listener, announce)
