"""Who may use the viewer's server, and how much."""

import http.client
import json
import re
import socket
import time
import tracemalloc

import psutil
import pytest
import segno
from stand_ins import wait_for
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.sync.client import connect

from doi_control.viewer.access import Access, qr_lines
from doi_control.viewer.server import MAX_MESSAGE_RATE, MAX_PAGES, Server
from doi_core.errors import InputError

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}
LOOK = json.dumps({"kind": "look", "sent": 1})
SECRET = Access.for_network().secret


@pytest.fixture(scope="module")
def server():
    server = Server(Access(), 0)
    yield server
    server.stop()


@pytest.fixture(scope="module")
def guarded():
    """As on a network, but at a loopback address that is not one of the usual names."""
    server = Server(Access("127.0.0.2", SECRET), 0)
    yield server
    server.stop()


def get(server, path="/", address="127.0.0.1", **headers):
    """Always connects to the server under test, whatever the headers say."""
    connection = http.client.HTTPConnection(address, server.port, timeout=30)
    connection.request("GET", path, headers=headers)
    response = connection.getresponse()
    connection.close()
    return response


def open_socket(server):
    host = f"127.0.0.1:{server.port}"
    link = socket.create_connection(("127.0.0.1", server.port))
    return connect(f"ws://{host}/socket", origin=f"http://{host}", sock=link)


def test_it_listens_on_loopback_only(server):
    sockets = [s for s in psutil.Process().net_connections("tcp") if s.status == "LISTEN"]
    assert [s.laddr.ip for s in sockets if s.laddr.port == server.port] == ["127.0.0.1"]


@pytest.mark.parametrize("host", ["127.0.0.1:8080", "localhost:9000", "localhost", "[::1]:80"])
def test_its_own_page_is_served_also_through_a_forwarded_port(server, host):
    response = get(server, Host=host)
    assert response.status == 200
    assert "default-src 'none'" in response.getheader("Content-Security-Policy")
    assert get(server, "/socket", Host=host, Origin=f"http://{host}", **UPGRADE).status == 101


@pytest.mark.parametrize(
    "origin", ["https://other.test", "http://localhost:81", "http://localhost:8.test", "null", None]
)
def test_other_pages_get_no_websocket(server, origin):
    headers = {"Origin": origin} if origin else {}
    assert get(server, "/socket", Host="localhost:8", **headers, **UPGRADE).status == 403


@pytest.mark.parametrize("host", ["other.test:8080", "localhost.other.test", "127.0.0.1.test", ""])
def test_another_name_for_loopback_is_refused(server, host):
    assert get(server, Host=host).status == 403
    assert get(server, "/socket", Host=host, Origin=f"http://{host}", **UPGRADE).status == 403


def test_only_the_pages_files_are_served(server):
    assert get(server, "/main.js").getheader("Content-Type").startswith("text/javascript")
    assert get(server, "/../server.py").status == 404
    response = get(server, "/?anything")
    assert (response.status, response.getheader("Location")) == (302, "/")


def test_on_a_network_everything_needs_the_secret(guarded):
    def status(path, **headers):
        return get(guarded, path, "127.0.0.2", **headers).status

    own = {"Origin": f"http://127.0.0.2:{guarded.port}", **UPGRADE}
    assert status(f"/{SECRET}/") == status(f"/{SECRET}/main.js") == 200
    assert status(f"/{SECRET}") == 302
    assert status(f"/{SECRET}/socket", **own) == 101
    for root in ("", f"/{SECRET[:-1]}", f"/{SECRET}x", f"/{Access.for_network().secret}", "/?"):
        assert status(f"{root}/") == status(f"{root}/main.js") == 403
        assert status(f"{root}/socket", **own) == status(f"{root}/", Host="localhost") == 403
    assert status(f"/{SECRET}/", Host="other.test") == 403
    assert status(f"/{SECRET}/socket", **own | {"Origin": "http://other.test"}) == 403


def test_the_qr_code_is_dark_on_light_within_its_margin():
    address = f"http://192.168.1.23:8080/{SECRET}/"
    lines = [re.fullmatch(r"\033\[97;40m(.*)\033\[0m", line)[1] for line in qr_lines(address)]
    dark = [[cell not in light for cell in line] for line in lines for light in ("█▀", "█▄")]
    wanted = [list(map(bool, row)) for row in segno.make_qr(address).matrix_iter(border=4)]
    assert dark[: len(wanted)] == wanted and len(lines[0]) < 60


def test_a_taken_port_moves_on_and_an_impossible_one_is_refused(server):
    second = Server(Access(), server.port)
    second.stop()
    assert second.port != server.port
    with pytest.raises(InputError, match="0 to 65535"):
        Server(Access(), 70000)


@pytest.mark.parametrize(
    ("messages", "code"),
    [
        (['{"kind": "arm", "id": 1, "seen": 0}'], CloseCode.POLICY_VIOLATION),
        (['{"kind": "lambda", "id": 1, "seen": 0, "value": 7}'], CloseCode.POLICY_VIOLATION),
        (['{"kind": "brake", "id": 1, "seen": NaN}'], CloseCode.POLICY_VIOLATION),
        (["[" * 500], CloseCode.POLICY_VIOLATION),
        ([b"\xff"], CloseCode.POLICY_VIOLATION),
        ([LOOK + " " * 1000], CloseCode.MESSAGE_TOO_BIG),
        ([LOOK] * MAX_MESSAGE_RATE, CloseCode.POLICY_VIOLATION),
    ],
)
def test_a_client_that_breaks_the_rules_is_sent_away(server, messages, code):
    with open_socket(server) as client, pytest.raises(ConnectionClosed) as closed:
        for message in messages:
            client.send(message)
        client.recv(30)
    assert closed.value.rcvd.code == code


def test_the_last_order_of_a_page_outlives_it(server):
    with open_socket(server) as client:
        wait_for(lambda: server.pages)
        client.send('{"kind": "brake", "id": 1, "seen": 0}')
    wait_for(lambda: not server.pages)
    assert [(page.closed, order.kind) for page, order in server.take_orders()] == [(True, "brake")]


def test_the_number_of_pages_is_limited(server):
    wait_for(lambda: not server.pages)
    clients = [open_socket(server) for _ in range(MAX_PAGES)]
    with open_socket(server) as extra, pytest.raises(ConnectionClosed, match="Close one"):
        extra.recv(30)
    for client in clients:
        client.close()


def test_a_client_that_asks_and_never_reads_costs_neither_time_nor_memory(server):
    wait_for(lambda: not server.pages)
    content, sent = {"filler": "x" * 1_000_000}, 0
    masked_look = bytes([0x81, 0x80 | len(LOOK), 0, 0, 0, 0]) + LOOK.encode()
    headers = {"Host": "localhost", "Origin": "http://localhost", **UPGRADE}
    request = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    with socket.create_connection(("127.0.0.1", server.port)) as client:
        client.sendall(f"GET /socket HTTP/1.1\r\n{request}\r\n".encode())
        (page,) = wait_for(lambda: server.pages)
        tracemalloc.start()
        for _ in range(60):
            client.sendall(masked_look)
            time.sleep(0.01)
            if page.wants_snapshot:
                page.send_snapshot(content)
                sent += 1
        memory, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert not page.closed and 4 <= sent < 30 and memory < 15e6
