"""The public name of `pydynnn.papers.study`."""

import sys

from pydynnn._extras import needed_for

with needed_for("pydynnn.study"):
    from pydynnn.papers.study import *  # noqa: F403
    from pydynnn.papers.study import __all__ as __all__

# Pickles from releases up to 0.2.0 name the modules inside it without "papers".
for _name in [name for name in sys.modules if name.startswith("pydynnn.papers.study.")]:
    sys.modules[_name.replace(".papers", "")] = sys.modules[_name]
