import subprocess
import sys
from pathlib import Path

import pydynnn as dn


def words_printed_by(program):
    command = [sys.executable, "-c", program]
    return subprocess.check_output(command, cwd=Path(dn.__file__).parents[1], text=True).split()


def test_importing_loads_numpy_and_nothing_else_outside_the_standard_library():
    program = (
        "import sys, numpy\n"
        "before = set(sys.modules)\n"
        "import pydynnn\n"
        "added = {name.partition('.')[0] for name in set(sys.modules) - before}\n"
        "added -= {'numpy', *sys.stdlib_module_names}\n"
        "print(*(name for name in added if 'cython' not in name))"
    )
    assert words_printed_by(program) == ["pydynnn"]


def test_a_services_first_calls_import_nothing():
    program = (
        "import datetime, sys, numpy, pydynnn\n"
        "before = set(sys.modules)\n"
        "model = pydynnn.StreamClassifier().partial_fit(numpy.eye(2), numpy.arange(2))\n"
        "model.predict_proba_one([datetime.timedelta(1), None])\n"
        "print(*set(sys.modules) - before)"
    )
    assert words_printed_by(program) == []
