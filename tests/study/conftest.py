from urllib.error import URLError

import pytest


@pytest.fixture
def openml(monkeypatch):
    """Stand in for OpenML, which is out of reach until a test sets `openml["rows"]`."""
    datasets = pytest.importorskip("sklearn.datasets")
    site = {}

    def fetch_openml(*, data_id, **options):
        site["asked for"] = data_id
        if "rows" not in site:
            raise URLError("no route")
        return site["rows"]

    monkeypatch.setattr(datasets, "fetch_openml", fetch_openml)
    return site
