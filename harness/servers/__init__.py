"""Talking to model servers."""

import sys

# Where click and rich are installed, httpx loads its own command line, which is most of the time
# that importing it takes. It is written to do without.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
