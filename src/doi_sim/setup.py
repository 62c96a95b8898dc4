from setuptools import find_packages, setup

setup(
    name="doi_sim",
    version="0.1.0",
    packages=find_packages(),
    package_data={"doi_sim": ["**/*.*"]},
    exclude_package_data={"": ["*.pyc"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/doi_sim"]),
        ("share/doi_sim", ["package.xml"]),
    ],
    entry_points={
        "console_scripts": [
            "simulator = doi_sim.node:main",
            "virtual_teensy = doi_sim.virtual_teensy.node:main",
        ],
    },
)
