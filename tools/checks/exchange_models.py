"""Save models on one system, and check on another that they hold and answer the same.

python -m tools.checks.exchange_models save|open FOLDER
"""

import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

import pydynnn as dn

KINDS = (
    dn.StreamClassifier,
    dn.StreamRegressor,
    dn.NetworkClassifier,
    dn.NetworkRegressor,
    dn.DiverseEnsemble,
    dn.DDD,
)
ROWS, DELAY = 1500, 20
START = datetime(2026, 3, 2, tzinfo=UTC)


def row(number: int) -> dict[str, object]:
    shop = ("Zürich", "東京", "Lima")[number % 3]
    return {"price": number * 37 % 101, "shop": shop, "placed": START + timedelta(minutes=number)}


def label(number: int) -> int:
    return int(number * 37 % 101 > 30 + 20 * (number % 3))


def answers(model: dn.Model) -> list[float]:
    rows = [row(number) for number in range(ROWS, ROWS + 50)]
    if isinstance(model, dn.Regressor):
        return model.predict(rows).tolist()
    return model.predict_proba(rows)[:, 1].tolist()


def save(folder: Path) -> None:
    folder.mkdir()
    for kind in KINDS:
        model = kind()
        for number in range(ROWS):
            model.observe(row(number), f"é{number}", time=60 * number)
            if number >= DELAY:
                model.reveal(f"é{number - DELAY}", label(number - DELAY), time=60 * number)
        model.save(folder / f"{kind.__name__}.model", metadata={"answers": answers(model)})


def check(folder: Path) -> None:
    for kind in KINDS:
        path = folder / f"{kind.__name__}.model"
        model = dn.load(path)
        np.testing.assert_allclose(answers(model), model.metadata["answers"], atol=1e-4)
        model.save(again := folder / "again.model")
        assert again.read_bytes() == path.read_bytes(), f"{path} changed as it was opened"
        assert model.reveal(f"é{ROWS - 1}", label(ROWS - 1)), f"{path} lost its waiting rows"
    print(f"{sys.platform} opens the {len(KINDS)} models in {folder}")


if __name__ == "__main__":
    {"save": save, "open": check}[sys.argv[1]](Path(sys.argv[2]))
