"""What a running model can say of itself: live scores, drifting features, thresholds, reasons."""

import math
from collections.abc import Hashable
from typing import Any

from pydynnn import _checks, _core, _history
from pydynnn._rows import Label


class Monitoring(_core.Model):
    """The monitoring methods of every model."""

    @property
    def metrics(self) -> dict[str, float]:
        """Weighted scores of the predictions that were served for the latest labelled rows.

        A regressor has ``rmse``, ``mae`` and ``r2``. A classifier has ``accuracy`` and
        ``log_loss`` and, for the rarer of two classes, ``average_precision``, ``auc``,
        ``predicted_rate`` and ``actual_rate``. A score that is not defined is NaN.

        ``labels`` says how many labels they cover: the last 1,000, or as many more (up to a
        million) as hold 300 outside the commonest class.
        """
        return _core.live_scores(self)

    @property
    def n_drifts_(self) -> int:
        """How many drifts the model has detected. One without a detector gives 0."""
        return _core.drift_count(self)

    def feature_drift(self) -> dict[Hashable, float]:
        """Rank the features by how far they have moved lately. It needs no labels.

        Returns
        -------
        dict
            A score for each feature, highest first. It compares about the last 500 rows with the
            last 8,000, in standard deviations, for the mean, the spread, the mix of categories,
            the share of new categories and the missing rate. Below 0.4 is noise.

        Examples
        --------
        >>> model = StreamClassifier()
        >>> for row in range(4000):
        ...     shop = "web" if row < 3500 else "app"
        ...     model.learn_one({"price": row % 7, "shop": shop}, row % 2)
        >>> list(model.feature_drift())
        ['shop', 'price']
        """
        return dict(sorted(_core.feature_drift(self).items(), key=lambda item: -item[1]))

    def explain_one(self, x: Any, *, label: Label | None = None) -> dict[Hashable, float]:
        """Say what each feature of a row adds to its prediction. It costs a prediction a feature.

        Parameters
        ----------
        x : dict, sequence or 1-D array
        label : label, optional
            The class to explain, by default the predicted one. Name a rare class to see why its
            probability was high, even though another class was likelier.

        Returns
        -------
        dict
            For each feature, how much lower the prediction would be were that feature missing: in
            log odds of the class, or in a regressor's units. The largest in size comes first.
            Features that stand in for each other each score little, so the contributions need not
            add up to the prediction. Inputs from an entity's history come under names such as
            "card: rows in the last hour", each set against its usual value.

        Examples
        --------
        >>> model = StreamClassifier()
        >>> for row in range(2000):
        ...     model.learn_one({"price": row % 10, "till": row % 3}, row % 10 > 4)
        >>> list(model.explain_one({"price": 9, "till": 1}))
        ['price', 'till']
        """
        parts = _core.explain(self, x, label, _history.input_names(self))
        return dict(sorted(parts.items(), key=lambda item: -abs(item[1])))


class ClassifierMonitoring(Monitoring):
    """The monitoring methods that only a classifier has."""

    def threshold(self, *, label: Label | None = None, rate: float) -> float:
        """Give the probability of a class that a share `rate` of the recent rows exceeded.

        Alert on the rows above it, to get that share of alerts. It needs no labels: it comes from
        the probabilities given to the last 25,000 to 50,000 rows that were observed or learned.

        Parameters
        ----------
        label : label, optional
            By default the less likely of two classes.
        rate : float
            Above 0 and below 1. Rows count alike, whatever their weights.

        Returns
        -------
        float
            NaN, which no probability exceeds, until the model knows two classes.

        Examples
        --------
        >>> model = StreamClassifier()
        >>> for row in range(5000):
        ...     model.learn_one({"price": row % 100}, "fraud" if row % 100 > 96 else "fine")
        >>> limit = model.threshold(label="fraud", rate=0.05)
        >>> [model.predict_proba_one({"price": price})["fraud"] > limit for price in (50, 99)]
        [False, True]
        """
        if not 0 < (rate := _checks.real("rate", rate)) < 1:
            raise ValueError(f"rate is a share of the rows, above 0 and below 1, not {rate}")
        classes = self._tables()[1].values
        if len(classes) < 2:
            return math.nan
        if label is None and len(classes) > 2:
            raise ValueError(f"the model has {len(classes):,} classes, so name one with label=")
        if label is None:
            first, second = (_core.served_threshold(self, each, 0.5) for each in classes)
            label = classes[0 if first < second else 1]
        return _core.served_threshold(self, label, rate)
