"""Have the last release save models, and check that this checkout carries on as it would have.

    python -m tools.checks.released_files [--release-build FOLDER] [--streams]

Every answer must be equal bit for bit. Without --release-build, the release is built from the git
history, which takes a few minutes.
"""

import argparse
import hashlib
import json
import os
import pickle
import runpy
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import pydynnn as dn

ROOT = Path(__file__).resolve().parents[2]
LAST_RELEASE = "f9f2cb8"
# These are loaded by path, since the release has packages of the same names.
CASES = runpy.run_path(str(ROOT / "tests/saved/cases.py"))
COMMON = runpy.run_path(str(ROOT / "tools/benchmarks/common.py"))
EVERY_CASE = CASES["SMALL"] | CASES["LARGE"]
FRESH = {
    "stream": dn.StreamClassifier,
    "network": dn.NetworkClassifier,
    "diverse": dn.DiverseEnsemble,
    "ddd": dn.DDD,
}


def build_release(folder: Path) -> Path:
    source, site = folder / "source", folder / "site"
    subprocess.run(["git", "clone", "--quiet", "--no-checkout", ROOT, source], check=True)
    subprocess.run(["git", "checkout", "--quiet", LAST_RELEASE], cwd=source, check=True)
    install = ["install", "--quiet", "--no-deps", "--target", str(site), str(source)]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    return site


def run_in_release(build: Path, job: str, folder: Path) -> None:
    command = [sys.executable, __file__, "--job", job, str(folder.resolve())]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": str(build.resolve())}, check=True)


def do_job(job: str, folder: Path) -> None:
    """The release's half."""
    if Path(dn.__file__).is_relative_to(ROOT / "pydynnn"):
        raise SystemExit(f"{dn.__file__} is not a build of {LAST_RELEASE}")
    if job == "streams":
        for name, make in FRESH.items():
            make().save(folder / f"{name}.model")
        (folder / "streams.json").write_text(json.dumps(stream_results(FRESH)))
    else:
        CASES["write"](folder, CASES["SMALL"] if job == "small" else EVERY_CASE)


def stream_results(makers: dict[str, Any]) -> dict[str, tuple[str, float]]:
    """Give a digest of all test-then-train probabilities, and the accuracy, of each run."""
    results = {}
    for stream in COMMON["STREAMS"]:
        X, y = COMMON["real_stream"](stream)
        for name, make in makers.items():
            model, digest, right = make(), hashlib.sha256(), 0
            for x, label in zip(X, y.tolist(), strict=True):
                digest.update(np.array(list(model.predict_proba_one(x).values())).tobytes())
                right += model.predict_one(x) == label
                model.learn_one(x, label)
            results[f"{name} on {stream}"] = digest.hexdigest(), 100 * right / len(y)
    return results


def faults_of(name: str, folder: Path, expected: dict[str, Any]) -> list[str]:
    case, path = EVERY_CASE[name], folder / f"{name}.model"
    dn.load(path).save(folder / "again")
    models = {"file": dn.load(path), "saved again": dn.load(folder / "again")}
    if case.pickled:
        models["pickle"] = pickle.loads(path.with_suffix(".pickle").read_bytes())
    faults = []
    for origin, model in models.items():
        for stage, answers in CASES["conduct"](model, case).items():
            # Later releases may count more things.
            answers["counters"] = {k: answers["counters"][k] for k in expected[stage]["counters"]}
            faults += [
                f"{origin}: {k} {stage}" for k in answers if answers[k] != expected[stage][k]
            ]
        model.save(folder / "again")
        dn.load(folder / "again")
    return faults


def check_files(build: Path, folder: Path) -> bool:
    run_in_release(build, "all", folder)
    record = json.loads((folder / "answers.json").read_text())
    faults = {name: faults_of(name, folder, record[name]) for name in EVERY_CASE}
    for name, detector in pickle.loads((folder / "detectors.pickle").read_bytes()).items():
        faults[name] = [] if CASES["alarms"](detector) == record["detectors"][name] else ["alarms"]
    for name, found in faults.items():
        if found:
            print(f"{name} differs in {', '.join(found)}")
    same = sum(not found for found in faults.values())
    print(f"{same} of {len(faults)} saved models and detectors carry on bit for bit")
    return same == len(faults)


def check_streams(build: Path, folder: Path) -> bool:
    """A fresh model may have improved on the release. One that the release saved must not move."""
    run_in_release(build, "streams", folder)
    old = json.loads((folder / "streams.json").read_text())
    opened = stream_results({n: partial(dn.load, folder / f"{n}.model") for n in FRESH})
    fresh = stream_results(FRESH)

    def verdict(results: dict[str, tuple[str, float]], run: str) -> str:
        return "same bits" if results[run][0] == old[run][0] else f"{results[run][1]:.2f}"

    COMMON["print_table"](
        ["Run", "Release's accuracy", "Opened from its untrained file", "Fresh"],
        ([run, f"{old[run][1]:.2f}", verdict(opened, run), verdict(fresh, run)] for run in old),
    )
    return all(opened[run][0] == old[run][0] for run in old)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release-build", type=Path, help="a folder that holds its built pydynnn")
    parser.add_argument("--streams", action="store_true", help="compare on the eight real streams")
    parser.add_argument("--write-small", type=Path, help="only write the tests' files, to here")
    parser.add_argument("--job", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.job:
        return do_job(arguments.job[0], Path(arguments.job[1]))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        build = arguments.release_build or build_release(folder)
        if arguments.write_small:
            return run_in_release(build, "small", arguments.write_small)
        if not (check_streams if arguments.streams else check_files)(build, folder):
            raise SystemExit(1)


if __name__ == "__main__":
    main()
