"""An install with `--no-deps`. tools/checks/wheel.sh makes a real one; this hides the packages."""

import subprocess
import sys
from pathlib import Path

import pandas as pd

import pydynnn as dn

PROGRAM = """
import os, pickle, sys

class Hidden:
    def find_spec(self, name, *_):
        top = name.partition(".")[0]
        if top in "dask loky matplotlib narwhals pandas pyarrow pyspark rich scipy typer".split():
            raise ModuleNotFoundError(f"No module named {top!r}", name=top)

sys.meta_path.insert(0, Hidden())
import pydynnn as dn

os.chdir(sys.argv[1])
for kind in dn.StreamClassifier, dn.StreamRegressor, dn.NetworkClassifier, dn.DDD:
    model = kind().partial_fit([{"price": 1.5, "shop": "a"}, {"price": 9}], [0, 1])
    model.observe({"price": 3, "shop": "b"}, "order", time=5)
    model.save("model")
    assert pickle.loads(pickle.dumps(dn.load("model"))).reveal("order", 1)
result = dn.evaluate(dn.StreamClassifier(), dn.streams.SEA(rows=300))
dn.drift
assert len(list(dn.streams.read('rows.csv'))) == 5000

class Frame:
    columns = ["price"]

for feature in sys.argv[2:]:
    try:
        exec(feature)
        print("it ran")
    except ModuleNotFoundError as error:
        print(error)
"""
NEEDS = {
    "dn.plot": "matplotlib",
    "result.save_report('report.html')": "matplotlib",
    "import pydynnn.stats": "scipy",
    "dn.study": "",
    "dn.spark": "pandas",
    "import pydynnn.cli": "typer",
    "model.predict(Frame())": "narwhals",
    "model.replay(Frame(), key='id', label='y')": "pyarrow",
    "list(dn.streams.read('rows.parquet'))": "pyarrow",
}


def test_models_work_and_other_features_say_what_to_install(tmp_path):
    rows = pd.DataFrame({"price": range(5000), "label": [0, 1] * 2500})
    rows.to_parquet(tmp_path / "rows.parquet")
    rows.to_csv(tmp_path / "rows.csv", index=False)
    command = [sys.executable, "-c", PROGRAM, tmp_path, *NEEDS]
    printed = subprocess.check_output(command, cwd=Path(dn.__file__).parents[1], text=True)
    for package, message in zip(NEEDS.values(), printed.splitlines(), strict=True):
        assert f'pip install "{package}' in message
