import runpy
import sys
from pathlib import Path

from setuptools import find_packages, setup

if {"develop", "install"} & set(sys.argv):  # colcon is building, and not just listing packages
    root = Path(__file__).resolve().parents[2]
    runpy.run_path(str(root / "setup/check_libraries.py"), run_name="__main__")

setup(
    name="doi_core",
    version="0.1.0",
    packages=find_packages(),
    package_data={"doi_core": ["**/*.*"]},
    exclude_package_data={"": ["*.pyc"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/doi_core"]),
        ("share/doi_core", ["package.xml"]),
    ],
)
