"""Results for people: figures, and HTML pages. Only `findings` loads without matplotlib.

- `findings` is what a backtest found, and `plots` draws it;
- `page` builds every HTML page, for backtests and for studies;
- `backtest` and `figures` are the content of a backtest's page.
"""
