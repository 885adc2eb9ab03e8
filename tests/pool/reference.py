"""The default classifier's prediction in float64 NumPy, from docs/algorithms/classifier.md."""

import numpy as np
from scipy.special import softmax


def scale(scaler, x):
    return np.nan_to_num(np.clip((x - scaler.centre) * scaler.factor, -5, 5))


def compress_tails(x):
    return np.sign(x) * (np.sqrt(1 + 2 * abs(x)) - 1)


def standard_level(state, x):
    linear = np.minimum(state.negative / 0.02, 1)
    root = scale(state.root_scaler, np.sqrt(np.maximum(x, 0)))
    return (1 - linear) * root + linear * scale(state.scaler, x)


def views(state, x):
    """Give the value, deviation and level of each feature."""
    standard, shift = standard_level(state, x), 2 * state.missing
    offset = standard - state.mean
    spread = 1.25 * state.spread + abs(offset) / min(state.rows + 1, 100) + 0.02
    seen = [
        scale(state.scaler, x) + shift,
        compress_tails(offset / spread),
        compress_tails(standard + shift),
    ]
    return np.where(np.isnan(x), 0, seen)


def net_inputs(state, x):
    return views(state, x)[:2].T.ravel()


def hidden(net, inputs, latest):
    total = inputs @ net["from_features"] + net["bias"]
    total += sum(net["from_labels"][label, lag] for lag, label in enumerate(latest))
    return np.maximum(total, 0.02 * total)


def net_probabilities(net, inputs, latest):
    return softmax(net["to_classes"] @ hidden(net, inputs, latest))


def voters(ring, query, slots, ageing, power):
    """Give the nearest slot of each sixteenth of the ring, and its share of the vote."""
    used = np.arange(len(ring.labels))
    distances = abs(ring.points - np.clip(query, -8, 8)) @ ring.relevance
    distances += 1e-3 * (len(query) + 1)
    distances *= (1 + (ring.next - 1 - used) % slots / 10) ** ageing
    chosen = np.array([16 * distances[part::16].argmin() + part for part in used[:16]])
    votes = ring.weights[chosen] / distances[chosen] ** power
    return chosen, votes / votes.sum()


def long_slots(features):
    return 1024 if features <= 8 else 2048


def combiner_inputs(state, probabilities):
    """Give an array of (column, class), with the base rates first."""
    rates = state.base_rates
    return np.vstack([np.log(rates), np.log1p(np.array(probabilities) / (0.006 * rates))])


def columns(state, x):
    _, deviation, level = views(state, x)
    said = [net_probabilities(net, net_inputs(state, x), state.latest) for net in state.nets]
    if state.latest:
        said.append(np.arange(state.classes) == state.latest[0])
    for ring, *search in (
        (state.short, np.column_stack([deviation, level]).ravel(), 128, 0.2, 8),
        (state.long, level, long_slots(state.features), 0.03, 4),
    ):
        chosen, votes = voters(ring, *search)
        said.append(np.bincount(ring.labels[chosen], votes, state.classes))
    return combiner_inputs(state, said)


def probabilities(state, x):
    return softmax(state.weights @ columns(state, x))
