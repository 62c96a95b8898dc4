import time

import numpy as np
import pytest

from doi_core.cases import read_cases
from doi_core.errors import InputError
from doi_core.plants import load_plant

CLEAN = "x,y,yaw,tilt,tilt_rate,speed,yaw_rate,friction,lambda,note\n1,2,3,0.1,0,0,-1,0.2,0.5,a\n"


def read(tmp_path, text):
    (tmp_path / "cases.csv").write_bytes(text.encode())
    return read_cases(load_plant("mip-thesis"), tmp_path / "cases.csv")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace("lambda", "λ"),
        CLEAN.replace("note", "best_cost").replace(",a\n", ",\n"),
        CLEAN.replace("friction", "Friction (Nm)").replace("x,", "x [m],"),
        CLEAN.replace(",", " , "),
        "My cases\n\n" + CLEAN.upper() + ",,,\n# the end\n",
        CLEAN.replace("tilt_rate", '"Tilt rate"').replace("-1", "\N{MINUS SIGN}1"),
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    cases = read(tmp_path, text)
    np.testing.assert_array_equal(cases.starts, [[1, 2, 3, 0.1, 0, 0, -1]])
    np.testing.assert_array_equal(cases.parameters, [[0.07, 0.0158, 0.2]])
    assert cases.knobs.tolist() == [[0.5]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("speed", "v"), "no column speed"),
        (CLEAN.replace("friction", "fricton"), "'fricton'. Name it 'friction'"),
        (CLEAN.replace("friction", "friction [mN m]"), "is in mN m. Give it in N m"),
        (CLEAN.replace("note", "x"), "two columns named 'x'"),
        (CLEAN.replace(",", "\t").replace("0.1", "1,100"), "line 2: tilt is '1,100'"),
        (CLEAN.replace("0.1", ""), "line 2: tilt is ''"),
        (CLEAN.replace("0.1", "0,1"), "line 2 has 11 value.s. for 10"),
        (CLEAN.replace("0.1", "nan"), "finite"),
        (CLEAN.replace("0.5", "2"), "lambda is 2. Use a number from -1 to 1"),
        (CLEAN.splitlines()[0], "no rows"),
        ("", "it is empty"),
        ("Dear Sir", "A header must name x, y"),
        (CLEAN.replace("0.2", "200"), "friction is 200 in case 1.*Give it in N m"),
    ],
)
def test_mistakes_are_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("start", "filler", "message"),
    [("", "1,", "line 1 has over"), (CLEAN, "1,", "line 3 has over"), (CLEAN, "\n", "lines, the")],
    ids=["one line", "a huge row", "blank lines"],
)
def test_a_huge_file_is_refused_at_once(tmp_path, monkeypatch, start, filler, message):
    monkeypatch.setattr("doi_core.cases.MAX_CASES", 1000)
    plant, path = load_plant("mip-thesis"), tmp_path / "cases.csv"
    path.write_text(start + filler * (100_000_000 // len(filler)))
    began = time.process_time()
    with pytest.raises(InputError, match=message):
        read_cases(plant, path)
    assert time.process_time() - began < 0.5
    path.unlink()
