"""`viewer_network:=true`, inside a network namespace that reaches nothing."""

import re
import subprocess

import pytest

UNSHARE = ["unshare", "--map-root-user", "--net"]
NETWORK = """
    ip link set lo up
    ip link add docker0 type veth peer name wlan0
    ip address add 172.17.0.1/16 dev docker0
    ip address add 192.168.77.5/24 dev wlan0
    ip link set docker0 up
    ip link set wlan0 up
"""
VISIT = """
import http.client, sys
for path in ("/", sys.argv[1]):
    connection = http.client.HTTPConnection("192.168.77.5", 8080)
    connection.request("GET", path)
    print(connection.getresponse().status)
"""
RUN = f"""
    {NETWORK}
    ROS_LOG_DIR=log mip up viewer_network:=true record:=bag >stdout 2>stderr &
    trap "kill $!; wait" EXIT
    until grep -q Scan stdout && grep -q armed stderr; do kill -0 $!; sleep 0.1; done
    python -c '{VISIT}' "$(sed -n 's|^Live view: http://[^/]*||p' stdout)"
"""


def test_the_secret_opens_the_page_and_is_only_on_the_terminal(tmp_path):
    if subprocess.run(["env", *UNSHARE, "sh", "-ec", NETWORK], capture_output=True).returncode:
        pytest.skip("this user cannot make a network namespace with unshare and ip")
    run = subprocess.run([*UNSHARE, "sh", "-ec", RUN], cwd=tmp_path, capture_output=True, text=True)
    assert run.stdout.split() == ["403", "200"], run.stderr + (tmp_path / "stderr").read_text()

    terminal = (tmp_path / "stdout").read_text()
    secret = re.search(r"Live view: http://192\.168\.77\.5:8080/([\w-]{22})/\n", terminal)[1]
    assert f"http://172.17.0.1:8080/{secret}/" in terminal and "█" in terminal
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert any(path.parent.name == "bag" for path in files)
    assert [path.name for path in files if secret.encode() in path.read_bytes()] == ["stdout"]
