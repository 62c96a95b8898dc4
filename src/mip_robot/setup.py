from setuptools import find_packages, setup

setup(
    name="mip_robot",
    version="0.1.0",
    packages=find_packages(),
    package_data={"mip_robot": ["**/*.*"]},
    exclude_package_data={"": ["*.pyc"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/mip_robot"]),
        ("share/mip_robot", ["package.xml"]),
    ],
)
