"""The default learner, from one list of members under three votes to stages under one combiner."""

from typing import Any

import numpy as np

from pydynnn._format import Arrays

# The parts behind the columns of the old votes, in order.
_CLASS_COLUMNS = (
    *["networks"] * 4,
    *("short_neighbours", "long_neighbours", "networks"),
    *("late_neighbours", "late_neighbours", "discriminant"),
)
_NUMBER_COLUMNS = (
    "latest_targets",
    *["sparse"] * 2,
    *["networks"] * 4,
    "linear",
    *["boosting"] * 2,
)
_MOVED = {
    "random": "networks/random",
    "latest_labels": "networks/latest_labels",
    "class_mass": "balance/class_mass",
    "history/": "latest_targets/",
    "propagation/": "late_neighbours/propagation/",
    "derived/scaler/": "inputs/scaler/",
}
_DROPPED = ("vote/", "stack/", "shortcuts/", "derived/", "steady_weights", "next_stamp", "halvings")
_FILLED_IN = (
    *("delay", "late", "drifts", "alarmed_at", "combiner/", "discriminant/", "inputs/lagging/"),
    *("short_neighbours/recent_share", "long_neighbours/recent_share"),
)


def step(header: dict[str, Any], arrays: Arrays) -> None:
    if header["model"] not in ("stream", "stream_regressor"):
        return
    old = {name[8:]: arrays.pop(name) for name in list(arrays) if name.startswith("learner/")}
    new = {}
    for name, array in old.items():
        for before, after in _MOVED.items():
            if name.startswith(before):
                name = after + name.removeprefix(before)
        if not name.startswith(_DROPPED) and not name.endswith("/awake"):
            new[name] = array
    if not header["parameters"].get("latest_labels"):
        new.pop("networks/latest_labels", None)
    if not header["parameters"].get("balanced"):
        new.pop("balance/class_mass", None)
    if "propagation/next_row" in old:
        new["late_neighbours/propagation/next_row"] = old["propagation/next_row"] % 512
    if "halvings" in old:
        parts = {name.split("/")[0] for name in new if "/" in name}
        new |= {f"{part}/halvings": old["halvings"] for part in parts}
    if header["model"] == "stream":
        _combine_classes(old, new, header["parameters"]["latest_labels"])
    else:
        _combine_numbers(old, new)
        _merge_inputs(old, new)
    arrays |= {f"learner/{name}": array for name, array in new.items()}
    header["untrained"] += [f"learner/{name}" for name in (*_FILLED_IN, "balance/")]

    # Waiting rows keep their values and tokens. The learner makes their views again.
    rows = arrays["waiting/rows"].item()
    for cache in ("feature_cache", "class_cache", "field_cache", "row_cache"):
        arrays.pop(f"waiting/{cache}", None)
        if rows and f"waiting/{cache}_size" in arrays:
            arrays[f"waiting/{cache}_size"] = np.zeros(rows, np.uint64)
    if rows and "waiting/row_cache_size" not in arrays:
        for name in ("row_cache_size", "field_cache_size", "token_count", "output_count"):
            arrays[f"waiting/{name}"] = np.zeros(rows, np.uint64)


def _store(new: Arrays, name: str, columns: list[tuple[str, float]]) -> None:
    for part in {part for part, _ in columns}:
        new[f"combiner/{name}/{part}"] = np.array([w for p, w in columns if p == part], np.float64)


def _combine_classes(old: Arrays, new: Arrays, latest_labels: bool) -> None:
    """Multiply out the dense members' vote and the vote that weighed it against the sparse model.

    Base rates start out equal, and then the new logits equal the old. The weight of the base rates
    is the sum of the others, so that the logits stay as they are while the rates are learned.
    """
    stack = np.zeros((2, 8))  # four time scales, the sparse network, the dense vote, two rates
    stack[0, 5] = 1
    if "stack/weights" in old:
        stack = old["stack/weights"].reshape(2, 8).astype(np.float64)
        new["combiner/skips_dense"] = old["stack/resting"]
    dense = np.zeros(12)
    dense[: len(old["vote/weights"])] = old["vote/weights"] * max(stack[0, 5], 0)
    for name, weights in zip(("all", "sparse"), stack, strict=True):
        sparse = [weights[0], weights[4], *(weights[1:4] - weights[0])]
        total = weights[0] + weights[4] if "sparse/random" in old else 0.0
        columns = [("sparse", weight) for weight in sparse]
        if name == "all":
            columns += zip(_CLASS_COLUMNS, dense, strict=False)
            total += dense[:6].sum() + dense[6] * latest_labels
            total += dense[7:].sum() if "late" in old and old["late"].item() else 0.0
            if not latest_labels:
                del columns[len(sparse) + 6]
            columns.append(("combiner", 0.0))
        _store(new, name, [("combiner", total), *columns])


def _combine_numbers(old: Arrays, new: Arrays) -> None:
    """Blend the slow and the quick filter's weights as their predictions were blended."""
    product, square = old["vote/lead_product"].item(), old["vote/lead_square"].item()
    share = min(max(product, 0) / square, 1) if square else 0
    weights = (1 - share) * old["vote/steady/weights"] + share * old["vote/quick/weights"]
    own = [("combiner", weights[-1]), ("combiner", 0.0)]
    _store(new, "all", [*own, *zip(_NUMBER_COLUMNS, weights, strict=False)])
    for name in ("squared_error", "bias"):
        new[f"combiner/{name}"] = old[f"vote/{name}"]


def _merge_inputs(old: Arrays, new: Arrays) -> None:
    """Put the statistics of the added inputs among those of the row's own."""
    ids, positions = old["derived/ids"], old["derived/positions"]
    by_id = positions[np.argsort(ids)]
    new["latest_targets/positions"] = by_id[: (ids < 11).sum()]
    if (ids >= 11).any():
        new["sparse/positions"] = by_id[(ids < 11).sum() :]
    for name, added in old.items():
        statistic = name.removeprefix("derived/")
        if name.startswith(("derived/root_scaler/", "derived/recent_")) or name in (
            "derived/negative_share",
            "derived/missing_share",
        ):
            own = old.get(f"inputs/{statistic}", added[:0])
            places = positions.astype(np.intp) - np.arange(len(positions))
            new[f"inputs/{statistic}"] = np.insert(own, places, added)
