from setuptools import find_packages, setup

setup(
    name="doi_ros",
    version="0.1.0",
    packages=find_packages(),
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/doi_ros"]),
        ("share/doi_ros", ["package.xml"]),
    ],
)
