import subprocess
import sys
from pathlib import Path

import pydynnn as dn


def test_importing_loads_numpy_and_nothing_else_outside_the_standard_library():
    program = (
        "import sys, numpy\n"
        "before = set(sys.modules)\n"
        "import pydynnn\n"
        "added = {name.partition('.')[0] for name in set(sys.modules) - before}\n"
        "added -= {'numpy', *sys.stdlib_module_names}\n"
        "print(*(name for name in added if 'cython' not in name))"
    )
    loaded = subprocess.check_output(
        [sys.executable, "-c", program], cwd=Path(dn.__file__).parents[1], text=True
    )
    assert loaded.split() == ["pydynnn"]
