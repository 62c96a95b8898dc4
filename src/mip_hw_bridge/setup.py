from pathlib import Path

from setuptools import find_packages, setup

FIRMWARE = ["firmware", "firmware/host", "firmware/include", "firmware/lib/mip", "firmware/src"]

setup(
    name="mip_hw_bridge",
    version="0.1.0",
    packages=find_packages(),
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/mip_hw_bridge"]),
        ("share/mip_hw_bridge", ["package.xml"]),
        *(
            (f"share/mip_hw_bridge/{folder}", [str(path) for path in Path(folder).glob("[!.]*.*")])
            for folder in FIRMWARE
        ),
    ],
    entry_points={"console_scripts": ["bridge = mip_hw_bridge.node:main"]},
)
