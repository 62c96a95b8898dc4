"""Who may use the viewer's server."""

import http.client

import psutil
import pytest
import viser

from doi_control.viewer.server import LocalServer
from doi_core.errors import InputError

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
    "Sec-WebSocket-Protocol": f"viser-v{viser.__version__}",
}


@pytest.fixture(scope="module")
def server():
    server = LocalServer(0, "test")
    yield server
    server.stop()


def get(server, path="/", **headers):
    """Always connects to the server under test, whatever the headers say."""
    connection = http.client.HTTPConnection("127.0.0.1", server.get_port(), timeout=30)
    connection.request("GET", path, headers=headers)
    response = connection.getresponse()
    connection.close()
    return response


def test_it_listens_on_loopback_only(server):
    sockets = [s for s in psutil.Process().net_connections("tcp") if s.status == "LISTEN"]
    assert [s.laddr.ip for s in sockets if s.laddr.port == server.get_port()] == ["127.0.0.1"]


@pytest.mark.parametrize("host", ["127.0.0.1:8080", "localhost:9000", "localhost"])
def test_its_own_page_is_served_also_through_a_forwarded_port(server, host):
    assert get(server, Host=host).status == 200
    assert get(server, Host=host, Origin=f"http://{host}", **UPGRADE).status == 101


@pytest.mark.parametrize(
    "origin", ["https://other.test", "http://localhost:81", "http://localhost:8.test", "null", None]
)
def test_other_pages_get_no_websocket(server, origin):
    headers = {"Origin": origin} if origin else {}
    assert get(server, Host="localhost:8", **headers, **UPGRADE).status == 403


@pytest.mark.parametrize("host", ["other.test:8080", "localhost.other.test", "127.0.0.1.test", ""])
def test_another_name_for_loopback_is_refused(server, host):
    assert get(server, Host=host).status == 403
    assert get(server, Host=host, Origin=f"http://{host}", **UPGRADE).status == 403


def test_a_link_cannot_choose_what_the_page_loads(server):
    response = get(server, "/?playbackPath=scene.viser")
    assert (response.status, response.getheader("Location")) == (302, "/")


def test_a_taken_port_moves_on_and_an_impossible_one_is_refused(server):
    second = LocalServer(server.get_port(), "second")
    try:
        assert second.get_port() != server.get_port()
        assert get(second, Host="other.test").status == 403
    finally:
        second.stop()
    with pytest.raises(InputError, match="0 to 65535"):
        LocalServer(70000, "test")
