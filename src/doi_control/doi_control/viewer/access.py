"""Who may use the live view, and the address that lets them in.

Binding to loopback is not enough: any site open in the browser may connect to a loopback
websocket, point its own name at 127.0.0.1, or show the page in a frame under a decoy.
"""

import io
import re
import secrets
import socket
from dataclasses import dataclass, field

import psutil
import segno
from websockets.http11 import Request

LOOPBACK = "127.0.0.1"
EVERY_ADDRESS = "0.0.0.0"
SECRET_BYTES = 16

_LOOPBACK_NAMES = ("localhost", LOOPBACK, "[::1]")
_WIRELESS, _WIRED = ("wl", "ap", "uap"), ("en", "eth")  # how Linux begins their names
_WHITE_ON_BLACK, _PLAIN = "\033[97;40m", "\033[0m"


@dataclass(frozen=True)
class Access:
    """Where the server listens. With a secret, every path begins with it.

    The secret is in the path because a browser would send a cookie to the host's other ports too.
    """

    address: str = LOOPBACK
    secret: str = field(default="", repr=False)

    @classmethod
    def for_network(cls) -> "Access":
        return cls(EVERY_ADDRESS, secrets.token_urlsafe(SECRET_BYTES))

    @property
    def root(self) -> str:
        """The page's path."""
        return f"/{self.secret}/" if self.secret else "/"

    def admits(self, request: Request, local_address: str) -> bool:
        """Whether to answer a request that came in at `local_address`."""
        host = ",".join(request.headers.get_all("Host"))
        names = list(_LOOPBACK_NAMES)
        if self.secret:
            machine = socket.gethostname().lower()
            names += [local_address, machine, f"{machine}.local"]
        own_name = re.sub(r":\d{1,5}$", "", host) in names  # at any port, for ssh -L
        origins = request.headers.get_all("Origin")
        own_page = origins == [f"http://{host}"]
        plain_visit = not origins and "Upgrade" not in request.headers
        start = f"{request.path}/"[: len(self.root)]
        knows_secret = secrets.compare_digest(ascii(start), ascii(self.root))
        return own_name and (own_page or plain_visit) and knows_secret

    def invitation(self, port: int) -> str:
        """The text for the terminal. It holds the secret, so it must never be logged."""
        if not self.secret:
            return f"Live view: http://{self.address}:{port}\n"
        addresses = network_addresses()
        first, *others = (f"http://{host}:{port}{self.root}" for host in (*addresses, LOOPBACK))
        lines = [f"Live view: {first}", *(f"  also at: {other}" for other in others)]
        if addresses:
            lines += qr_lines(first)
            lines.append("Scan this on the same network. Whoever has it can drive the robot.")
        else:
            lines.append("This computer is on no network, so a phone cannot reach it yet.")
        return "\n".join(lines) + "\n"


def network_addresses() -> list[str]:
    """This computer's IPv4 addresses, with the one that a phone most likely reaches first."""
    running = [name for name, state in psutil.net_if_stats().items() if state.isup]
    running.sort(key=lambda name: (not name.startswith(_WIRELESS), not name.startswith(_WIRED)))
    addresses = psutil.net_if_addrs()
    return [
        entry.address
        for name in running
        for entry in addresses.get(name, [])
        if entry.family == socket.AF_INET and not entry.address.startswith("127.")
    ]


def qr_lines(text: str) -> list[str]:
    """A QR code that scans on light and dark terminals, also behind `ros2 launch`'s prefixes."""
    drawing = io.StringIO()
    segno.make_qr(text).terminal(drawing, compact=True)
    return [_WHITE_ON_BLACK + line + _PLAIN for line in drawing.getvalue().splitlines()]
