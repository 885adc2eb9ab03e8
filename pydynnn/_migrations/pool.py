"""The default learner from version 2, with one list of members under three votes, to version 3's
stages under one combiner. Paths here lie under "learner/"."""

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
_UNTRAINED = (
    *(
        "delay",
        "lag",
        "rows",
        "late",
        "drifts",
        "alarmed_at",
        "combiner/",
        "discriminant/",
        "inputs/lagging/",
    ),
    *("balance/", "boosting/"),
    *(
        "entities/",
        "sparse/pairs/",
        "targets/",
        "series/",
        "late_neighbours/propagation/unlabelled",
    ),
)
_FIRST_PRIOR = {"scales": [0.3, 0.1, 0.1, 0.03], "scale_energies": [1.0] * 4}
_PER_FIELD, _PER_COLUMN, _PAIRS, _MOST_COLUMNS = 5, 3, 6, 64  # the sparse model's priors
_HISTORY_INPUTS, _HISTORY_LEAST_BUDGET = 128, 4_000_000


def step(header: dict[str, Any], arrays: Arrays) -> None:
    if header["model"] not in ("stream", "stream_regressor"):
        return
    old = {name[8:]: arrays.pop(name) for name in list(arrays) if name.startswith("learner/")}
    new = {}
    for name, array in old.items():
        for before, after in _MOVED.items():
            if name.startswith(before):
                name = after + name.removeprefix(before)
        if not name.startswith(_DROPPED) and not name.endswith(("/awake", "/recent_share")):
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
        _start_history(header, new)
    _trees(new)
    if "sparse/table/capacity" in new:
        _sparse_table(new)
        _sparse_priors(new, min(len(header["encoder"]["columns"]), _MOST_COLUMNS))
    arrays |= {f"learner/{name}": array for name, array in new.items()}
    header["untrained"] += [f"learner/{name}" for name in _UNTRAINED]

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


def _start_history(header: dict[str, Any], new: Arrays) -> None:
    """Place the inputs from a regressor's entity history after those that its trees know."""
    budget = header["parameters"].get("max_bytes") or _HISTORY_LEAST_BUDGET
    if header["encoder"]["fields"] and budget >= _HISTORY_LEAST_BUDGET:
        added = sum(len(array) for name, array in new.items() if name.endswith("/positions"))
        first = len(header["encoder"]["columns"]) + added
        new["entities/positions"] = np.arange(first, first + _HISTORY_INPUTS, dtype=np.uint32)


def _trees(new: Arrays) -> None:
    """Give a regressor's boosted trees an intercept and a slope."""
    old = {name[9:]: new.pop(name) for name in list(new) if name.startswith("boosting/")}
    if not old or not old["count"].item():  # a classifier, or a forest with no rows
        return
    del old["energies"], old["slots"]
    old["input_count"] = np.array([len(old["usage"])], np.uint64)
    old["last_slot"] = np.zeros(1, np.uint64)
    old["sums"] = old.pop("scores")
    old["starts"] = np.zeros_like(old["sums"])  # they were taken off the window's targets
    old |= dict.fromkeys(("intercept", "scale_gradient", "scale_mean_square"), np.zeros(1, "f4"))
    old |= {"slope": np.ones(1, "f4"), "shrinkage": np.full(1, 0.005, "f4")}
    new |= {f"boosting/{name}": array for name, array in old.items()}


def _sparse_table(new: Arrays) -> None:
    """A budget of bytes replaces the count of slots. Every old term keeps its embedding."""
    del new["sparse/table/capacity"]
    new["sparse/table/budget"] = np.zeros(1)
    new["sparse/table/spare_embeddings"] = new["sparse/table/hand"] = np.zeros(1, np.uint64)
    if "sparse/table/hashes" in new:
        new["sparse/table/embedded"] = np.ones(len(new["sparse/table/hashes"]), np.uint8)
        new["sparse/table/parents"] = np.zeros(len(new["sparse/table/hashes"]), np.uint32)


def _sparse_priors(new: Arrays, columns: int) -> None:
    """Put the priors in the order of their sources, with new ones for pairs of fields."""
    for name, first in _FIRST_PRIOR.items():
        old = new[f"sparse/{name}"].reshape(-1, 4)
        constant, by_column, by_field = np.split(old, [_PER_COLUMN, _PER_COLUMN * (1 + columns)])
        by_field = by_field.reshape(-1, _PER_FIELD, 4)  # the first is for tokens without a field
        fields = len(by_field) - 1
        features = np.tile(first, (max(fields, columns), _PER_FIELD + _PER_COLUMN, 1))
        features[:fields, :_PER_FIELD] = by_field[1:]
        features[:columns, _PER_FIELD:] = by_column.reshape(-1, _PER_COLUMN, 4)
        parts = constant[:2], np.tile(first, (_PAIRS, 1)), by_field[0], features
        new[f"sparse/{name}"] = np.concatenate([part.ravel() for part in parts], dtype="f4")
