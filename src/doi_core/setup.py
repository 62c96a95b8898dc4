from setuptools import find_packages, setup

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
