"""Makes a virtual environment's libraries win over the system's. Run it once with its Python.

Debian's packages of these libraries claim their folder as Python starts, even inside a virtual
environment that has a newer copy. So this file installs itself there, to claim the folder first.
"""

import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path

FOLDERS = "google", "mpl_toolkits", "ruamel"  # of protobuf, matplotlib and ruamel.yaml

if __name__ == "__main__":
    import shutil
    import sysconfig

    libraries = Path(sysconfig.get_path("purelib"))
    shutil.copy(__file__, libraries)
    (libraries / "prefer_venv.pth").write_text("import prefer_venv\n")
else:
    for name in FOLDERS:
        if spec := PathFinder.find_spec(name, [str(Path(__file__).parent)]):
            sys.modules.setdefault(name, module_from_spec(spec))
