"""Serves the page's files and its websocket, on a thread of its own.

The node never waits for this thread, and every queue between the two has a limit.
"""

import asyncio
import errno
import json
import logging
import socket
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from websockets.asyncio.server import ServerConnection, serve
from websockets.datastructures import Headers
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.http11 import Request, Response

from doi_control.viewer.access import Access
from doi_control.viewer.messages import MESSAGE, Look, Order
from doi_core.errors import InputError

MAX_PAGES = 16
MAX_MESSAGE_BYTES = 512
MAX_MESSAGE_RATE = 200  # a second, from one page. Ours sends about 40.
MAX_SNAPSHOTS_UNDER_WAY = 4  # to one page
PATIENCE = 5.0  # [s] for a handshake, between pings, and for the answer to one
LAST_PORT = 65535

_FOLDER = Path(__file__).with_name("page")
_MEDIA_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}
_FORBIDDEN = "Open the address that `mip up` printed. It can change with each start.\n"


class Page:
    """One open page, as the node's thread sees it. It adds what it is told to `orders`."""

    def __init__(self, orders: deque[tuple["Page", Order]]) -> None:
        self.closed = False
        self._orders = orders
        self._looks: deque[Look] = deque(maxlen=MAX_SNAPSHOTS_UNDER_WAY)
        self._answers: deque[dict[str, Any]] = deque(maxlen=MAX_MESSAGE_RATE)
        self._snapshots: asyncio.Queue[str] = asyncio.Queue()
        self._loop = asyncio.get_running_loop()

    @property
    def wants_snapshot(self) -> bool:
        return bool(self._looks) and self._snapshots.qsize() < MAX_SNAPSHOTS_UNDER_WAY

    def answer(self, order: Order, done: bool, text: str = "") -> None:
        """Say with the next snapshot what became of an order."""
        self._answers.append({"id": order.id, "done": done, "text": text})

    def send_snapshot(self, content: dict[str, Any]) -> None:
        """Answer one look. Only for a page that `wants_snapshot`."""
        snapshot = {**content, "asked": self._looks[-1].sent, "answers": list(self._answers)}
        self._looks.popleft()
        self._answers.clear()
        text = json.dumps(snapshot, separators=(",", ":"))
        self._loop.call_soon_threadsafe(self._snapshots.put_nowait, text)

    async def converse(self, connection: ServerConnection) -> None:
        """On the server's thread: pass messages both ways until the page leaves or misbehaves."""
        writer = asyncio.create_task(self._write(connection))
        with suppress(ConnectionClosed):
            try:
                complaint = await self._read(connection)
            finally:
                self.closed = True
                writer.cancel()
            await connection.close(CloseCode.POLICY_VIOLATION, complaint)

    async def _read(self, connection: ServerConnection) -> str:
        """Returns what the page did wrong."""
        arrivals: deque[float] = deque(maxlen=MAX_MESSAGE_RATE)
        while True:
            text = await connection.recv()
            arrivals.append(time.monotonic())
            if len(arrivals) == MAX_MESSAGE_RATE and arrivals[-1] - arrivals[0] < 1.0:
                return f"The limit is {MAX_MESSAGE_RATE} messages a second."
            try:
                message = MESSAGE.validate_json(text)
            except ValidationError:
                return "The server does not know that message. Reload the page."
            if isinstance(message, Look):
                self._looks.append(message)
            else:
                self._orders.append((self, message))

    async def _write(self, connection: ServerConnection) -> None:
        with suppress(ConnectionClosed):
            while True:
                await connection.send(await self._snapshots.get())


class Server:
    """Listens on `port`, or on the next free one. Port 0 takes any."""

    def __init__(self, access: Access, port: int) -> None:
        self.pages: tuple[Page, ...] = ()  # replaced whole, so that the node can walk through it
        self._access = access
        self._orders: deque[tuple[Page, Order]] = deque(maxlen=MAX_PAGES * MAX_MESSAGE_RATE)
        self._files = {
            path.name: (_MEDIA_TYPES[path.suffix], path.read_bytes())
            for path in _FOLDER.iterdir()
            if path.suffix in _MEDIA_TYPES
        }
        listener = _listen(access.address, port)
        self.port: int = listener.getsockname()[1]
        self._stopping = threading.Event()
        serving = self._serve(listener)
        self._thread = threading.Thread(target=asyncio.run, args=[serving], daemon=True)
        self._thread.start()

    def take_orders(self) -> Iterator[tuple[Page, Order]]:
        """As they came, also from a page that has closed since: its last may be a brake."""
        while self._orders:
            yield self._orders.popleft()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    async def _serve(self, listener: socket.socket) -> None:
        unheard = logging.Logger("websockets")  # its lines can quote a path, and so the secret
        unheard.addHandler(logging.NullHandler())
        server = await serve(
            self._attend,
            sock=listener,
            process_request=self._route,
            compression=None,
            max_size=MAX_MESSAGE_BYTES,
            open_timeout=PATIENCE,
            ping_interval=PATIENCE,
            ping_timeout=PATIENCE,
            close_timeout=1.0,
            server_header=None,
            logger=unheard,
        )
        while not self._stopping.is_set():
            await asyncio.sleep(0.1)
        server.close()

    async def _attend(self, connection: ServerConnection) -> None:
        if len(self.pages) >= MAX_PAGES:
            reason = f"{MAX_PAGES} pages are open already. Close one."
            await connection.close(CloseCode.TRY_AGAIN_LATER, reason)
            return
        page = Page(self._orders)
        self.pages += (page,)
        try:
            await page.converse(connection)
        finally:
            self.pages = tuple(other for other in self.pages if other is not page)

    def _route(self, connection: ServerConnection, request: Request) -> Response | None:
        """The answer to a request, or None to open the websocket."""
        if not self._access.admits(request, connection.local_address[0]):
            return connection.respond(HTTPStatus.FORBIDDEN, _FORBIDDEN)
        root = self._access.root
        if "?" in request.path or not request.path.startswith(root):
            redirect = connection.respond(HTTPStatus.FOUND, "")
            redirect.headers["Location"] = root
            return redirect
        name = request.path.removeprefix(root) or "index.html"
        if name == "socket":
            return None
        if name not in self._files:
            return connection.respond(HTTPStatus.NOT_FOUND, "There is no such file.\n")
        media_type, body = self._files[name]
        headers = {
            "Content-Type": media_type,
            "Content-Length": str(len(body)),
            "Content-Security-Policy": (
                "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
                f"connect-src ws://{request.headers['Host']} 'self'; "
                "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
            ),
            "X-Content-Type-Options": "nosniff",
            "Referrer-Policy": "same-origin",
            "Cache-Control": "no-store",
            "Connection": "close",
        }
        return Response(HTTPStatus.OK.value, HTTPStatus.OK.phrase, Headers(headers), body)


def _listen(address: str, first_port: int) -> socket.socket:
    if not 0 <= first_port <= LAST_PORT:
        raise InputError(f"the viewer's port must be from 0 to {LAST_PORT}, not {first_port}")
    for port in range(first_port, LAST_PORT + 1):
        try:
            return socket.create_server((address, port))
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                reason = f"the viewer cannot use port {port}: {error.strerror}"
                raise InputError(f"{reason}; choose another with viewer_port:=") from None
    return socket.create_server((address, 0))
