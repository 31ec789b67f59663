"""A prediction's values as a table."""

from typing import Any

import numpy as np
import pandas as pd


def as_rows(columns: dict[str, Any]) -> pd.DataFrame:
    """One row for each point of the grid that the columns span."""
    spread = np.broadcast_arrays(*columns.values())
    return pd.DataFrame({name: a.ravel() for name, a in zip(columns, spread, strict=True)})
