from setuptools import find_packages, setup

setup(
    name="doi_train",
    version="0.1.0",
    packages=find_packages(),
    package_data={"doi_train": ["**/*.*"]},
    exclude_package_data={"": ["*.pyc"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/doi_train"]),
        ("share/doi_train", ["package.xml"]),
    ],
    entry_points={
        "console_scripts": [
            "doi = doi_train.cli:main",
        ],
    },
)
