"""The default classifier on the eight event streams, beside Vowpal Wabbit and LightGBM."""

from collections.abc import Sequence

import numpy as np

import pydynnn as dn
from tools.benchmarks._event_peers import PEERS, peer_loss
from tools.benchmarks._events import (
    STREAMS,
    as_dicts,
    constant_loss,
    event_stream,
    late_labels,
    log_loss,
)
from tools.benchmarks.common import ablated, print_table

ABLATIONS = {
    "The numbers' bins and slopes": "number_terms",
    "The whole row as a term": "row_term",
    "Pairs of columns": "pairs",
    "Embeddings": "embeddings",
    "Statistics per category": "statistics",
    "Skipping the dense members": "skipping_dense",
}


def main() -> None:
    streams = [(as_dicts(frame), labels) for frame, labels in map(event_stream, STREAMS)]
    constant = np.array([constant_loss(labels) for _, labels in streams])

    def ours(kind: type[dn.StreamClassifier]) -> list[float]:
        return [log_loss(late_labels(kind(), *stream)) for stream in streams]

    def line(name: str, losses: Sequence[float]) -> list[str]:
        skill = 100 * np.mean(1 - np.divide(losses, constant))
        return [name, *(f"{loss:.4f}" for loss in losses), f"{skill:.1f}"]

    peers = {peer: [peer_loss(peer, name) for name in STREAMS] for peer in PEERS}
    header = [*(name.split("_")[0] for name in STREAMS), "Mean skill"]
    print_table(
        ["Log loss", *header],
        [
            line("**`StreamClassifier()`**", ours(dn.StreamClassifier)),
            *(line(peer, losses) for peer, losses in peers.items()),
            line("Best of these peers", np.min(list(peers.values()), axis=0)),
            line("A constant", constant.tolist()),
        ],
    )
    print_table(
        ["Without", *header],
        (line(name, ours(ablated(dn.StreamClassifier, part))) for name, part in ABLATIONS.items()),
    )
