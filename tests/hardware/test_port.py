"""Finding, opening and losing the serial port."""

from types import SimpleNamespace

import pytest
from serial.tools import list_ports

from doi_core.errors import InputError
from doi_sim.virtual_teensy.cable import Cable
from mip_hw_bridge.bridge import make_link
from mip_hw_bridge.port import Port
from mip_robot.description.file import load_robot

TEENSY = "16C0:0483"


@pytest.fixture
def cable(tmp_path):
    cable = Cable(tmp_path / "port")
    yield cable
    cable.unplug()


def test_the_one_device_with_the_usb_id_is_found(cable, tmp_path, monkeypatch):
    def device(name, vid=0x16C0):
        return SimpleNamespace(device=str(tmp_path / name), vid=vid, pid=0x0483)

    devices = [device("modem", 0x1234), device("uart", None)]
    monkeypatch.setattr(list_ports, "comports", lambda: devices)
    port = Port("", TEENSY)
    assert not port.connect(0.0)
    assert "no device has the USB id 16c0:0483" in port.problem
    devices += [device("port"), device("second")]
    assert not port.connect(1.0)
    assert "several devices" in port.problem
    devices.pop()
    assert port.connect(2.0)
    port.write(b"hello")
    assert cable.read() == b"hello"
    port.close()


def test_a_second_program_is_kept_off_the_port(cable, tmp_path):
    first, second = (Port(str(tmp_path / "port"), TEENSY) for _ in range(2))
    assert first.connect(0.0)
    assert not second.connect(0.0)
    assert "another program has it open" in second.problem
    first.close()


def test_a_file_that_is_no_port_is_left_alone(tmp_path):
    (tmp_path / "notes").write_text("mine")
    port = Port(str(tmp_path / "notes"), TEENSY)
    assert not port.connect(0.0)
    assert port.problem.startswith("cannot open")
    with pytest.raises(InputError, match="exists"):
        Cable(tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "mine"


def test_a_board_that_stops_reading_does_not_block_the_host(cable, tmp_path):
    port = Port(str(tmp_path / "port"), TEENSY)
    port.connect(0.0)
    for _ in range(10_000):
        port.write(bytes(25))
    assert "takes no data" in port.problem
    assert port.connect(1.0)
    port.close()


def test_nothing_is_sent_to_a_board_that_does_not_speak_framed():
    _, driver = make_link(load_robot("mip"), "", "framed")
    assert driver.receive(0.0, bytes(range(28))) == []
    assert driver.repeat(1.0, None) == driver.farewell() == b""


@pytest.mark.parametrize(
    ("protocol", "message"), [("frame", "framed or thesis"), ("thesis", "Name the port")]
)
def test_bad_settings_are_named(protocol, message):
    with pytest.raises(InputError, match=message):
        make_link(load_robot("mip"), "", protocol)
