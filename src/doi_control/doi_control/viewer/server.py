"""A viser server that only this machine's own page can use.

Binding to loopback is not enough: any site open in the browser may connect to a loopback
websocket, point its own name at 127.0.0.1, or show the page in a frame under a decoy.
"""

import re
from http import HTTPStatus
from typing import Any
from unittest.mock import patch

import rich
import viser
import websockets.asyncio.server
from websockets.asyncio.server import ServerConnection
from websockets.http11 import Request, Response

from doi_core.errors import InputError

HOST = "127.0.0.1"
_OWN_NAMES = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d{1,5})?")  # any port, for ssh -L


class LocalServer(viser.ViserServer):
    """Listens on `port`, or on the next free one. Port 0 takes any."""

    def __init__(self, port: int, label: str) -> None:
        if not 0 <= port <= 65535:
            raise InputError(f"the viewer's port must be from 0 to 65535, not {port}")
        serve = websockets.asyncio.server.serve
        guarded = False

        def guarded_serve(handler: Any, host: str, port: int, **options: Any) -> Any:
            nonlocal guarded
            guarded = True
            options["process_request"] = _Guard(options["process_request"])
            return serve(handler, host, port if port <= 65535 else 0, **options)

        rich.get_console().quiet = True  # viser's banners, which `verbose` does not cover
        # viser has no hook for requests, so one is slipped into its call to websockets.
        with patch.object(websockets.asyncio.server, "serve", guarded_serve):
            super().__init__(HOST, port, label, verbose=False)
        if not guarded:
            self.stop()
            raise InputError(f"the viewer cannot be secured on viser {viser.__version__}: use 1.1")

    @property
    def address(self) -> str:
        return f"http://{HOST}:{self.get_port()}"

    def request_share_url(self, verbose: bool = True) -> None:
        """Never open viser's tunnel to the internet."""


class _Guard:
    def __init__(self, serve_file: Any) -> None:
        self._serve_file = serve_file

    def __call__(self, connection: ServerConnection, request: Request) -> Response | None:
        host = ",".join(request.headers.get_all("Host"))
        origins = request.headers.get_all("Origin")
        own_page = origins == [f"http://{host}"]
        plain_visit = not origins and "Upgrade" not in request.headers
        if not (_OWN_NAMES.fullmatch(host) and (own_page or plain_visit)):
            return connection.respond(HTTPStatus.FORBIDDEN, "Open this page at localhost.\n")
        if "?" in request.path:  # viser's page would load a scene, with scripts, named there.
            redirect = connection.respond(HTTPStatus.FOUND, "")
            redirect.headers["Location"] = "/"
            return redirect
        response: Response | None = self._serve_file(connection, request)
        if response is not None:
            response.headers["Content-Security-Policy"] = (
                f"default-src 'self' ws://{host} data: blob: 'unsafe-inline' 'unsafe-eval'; "
                "frame-ancestors 'none'"
            )
        return response
