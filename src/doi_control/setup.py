from setuptools import find_packages, setup

setup(
    name="doi_control",
    version="0.1.0",
    packages=find_packages(),
    package_data={"doi_control": ["**/*.*"]},
    exclude_package_data={"": ["*.pyc"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/doi_control"]),
        ("share/doi_control", ["package.xml"]),
        ("share/doi_control/launch", ["launch/mip.launch.py"]),
        ("share/doi_control/config", ["config/mip.rviz", "config/parameters.yaml"]),
        ("bin", ["scripts/mip"]),
    ],
    entry_points={
        "console_scripts": [
            "controller = doi_control.controller.node:main",
            "recorder = doi_control.recording.node:main",
            "viewer = doi_control.viewer.node:main",
        ],
    },
)
