"""Sets an outside model's predictions against the log."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..tables import header
from ..tables.errors import fault
from ..tables.header import Column, scales
from ..tables.table import Reading, read_table
from . import logs
from .beacons import Beacon

DIPOLE_DBI = 2.15
LABELS = {"snr": "SNR2500 (dB)", "dbm": "Level (dBm)", "loss": "Path loss (dB)"}


def _quantity(unit: str, *names: str) -> Column:
    titles = [prefix + name for prefix in ("", "predicted_", "pred_", "model_") for name in names]
    return Column(titles, scales(**{unit: 1}), -1e3, 1e3)


_LEVELS = ("c", "level", "signal", "power", "rx", "rx_power", "received_power", "signal_level")
_QUANTITIES = {
    "snr": _quantity("db", "snr", "snr2500"),
    "dbm": _quantity("dbm", "dbm", *(f"{name}_dbm" for name in _LEVELS)),
    "loss": _quantity("db", "path_loss", "loss", "pathloss", "basic_transmission_loss"),
}
_COLUMNS = {
    "time": header.TIME,
    "date": Column(("date",)),
    "beacon": Column(("beacon", "call", "callsign", "call_sign", "name")),
    **_QUANTITIES,
}


class Model(NamedTuple):
    path: Path
    quantity: str  # snr, dbm or loss
    rows: pd.DataFrame  # utc, beacon and value, by line.


class Comparison(NamedTuple):
    """Errors are the model less the measurement, in the model's own quantity."""

    periods: pd.DataFrame  # By UTC: predicted, measured, and whether that is only a limit.
    step: pd.Timedelta
    quantity: str
    relative: str  # Why the bias is unknown and has been taken out, if it has.
    bias: float
    rms: float
    contradicted: int  # Limits that the prediction is too strong for.
    bias_bound: float  # With the limits too.
    rms_bound: float


def read(path: Path, reading: Reading) -> Model:
    table = read_table(path, _COLUMNS, ["time"], reading)
    quantity = next((key for key in _QUANTITIES if key in table), None)
    if quantity is None:
        cause = "the header has no column named snr, dbm, level_dbm or path_loss"
        raise fault(path, table.header.line, cause)
    rows = pd.DataFrame(
        {
            "utc": table.times("time"),
            "beacon": table.text("beacon"),
            "value": table.numbers(quantity),
        }
    )
    if "beacon" in table and (rows["beacon"] != "").any():
        table.refuse("beacon", rows["beacon"] == "", "is empty")
    if quantity == "loss":
        table.refuse("loss", rows["value"] < 0, "is negative; give the loss, and not the gain")
    rows = rows.drop_duplicates()
    table.refuse("time", rows.duplicated(["utc", "beacon"]), "has two different predictions")
    if rows["value"].isna().all():
        raise fault(path, table.header.line, "there are no predictions under the header")
    if empty := list(rows.index[rows["value"].isna()]):
        reading.notes.append(f"{path.name}:{empty[0]}: {len(empty)} rows have no prediction")
    return Model(path, quantity, rows)


def names_for(model: Model, beacon: Beacon) -> list[str]:
    """The names in the model that mean this beacon, the most exact first."""
    names = [
        name
        for name in model.rows["beacon"].unique()
        if not name or name == beacon.name or logs.is_called(beacon.call, name)
    ]
    return sorted(names, key=len, reverse=True)


def _measured(model: Model, beacon: Beacon, gain_dbi: float) -> tuple[pd.DataFrame, str]:
    """The signal on the model's scale, with a loss as a gain, or why it is on another."""
    if model.quantity == "snr":
        return beacon.snr, ""
    if beacon.rows["to_dbm"].isna().all():
        return beacon.level, "the log is not calibrated in dBm"
    dbm = beacon.level.add(beacon.rows["to_dbm"], axis=0)
    if model.quantity == "dbm":
        return dbm, ""
    if beacon.listed is None or math.isnan(beacon.listed.erp_dbm):
        return dbm, "the list does not give the beacon's power"
    return dbm - (beacon.listed.erp_dbm + DIPOLE_DBI + gain_dbi), ""


def compare(model: Model, beacon: Beacon, gain_dbi: float) -> Comparison | None:
    """A prediction holds until the next, or for the usual spacing if that is less."""
    names = names_for(model, beacon)
    if not names:
        return None
    predicted = model.rows[model.rows["beacon"] == names[0]].set_index("utc")["value"].sort_index()
    spacing = predicted.index.to_series().diff().dropna().sort_values()
    step = spacing.iloc[(len(spacing) - 1) // 2] if len(spacing) else pd.Timedelta(hours=1)

    signal, relative = _measured(model, beacon, gain_dbi)
    signal = signal.dropna()
    starts = predicted.index.to_series().reindex(signal.index, method="ffill")
    inside = signal.index.to_series() - starts < step
    middle = signal[inside].groupby(starts[inside]).median()
    sign = -1 if model.quantity == "loss" else 1
    periods = pd.DataFrame(
        {
            "predicted": predicted,
            "measured": sign * middle["high"],
            "limit": np.isinf(middle["low"]),
        }
    )
    periods = periods.dropna().astype({"limit": bool})
    if periods.empty:
        return None

    limit = periods["limit"]
    if relative:
        periods["measured"] += (periods["predicted"] - periods["measured"])[~limit].mean()
    error = periods["predicted"] - periods["measured"]
    least = error.mask(limit & (sign * error < 0), 0)
    return Comparison(
        periods,
        step,
        model.quantity,
        relative,
        bias=math.nan if relative else float(error[~limit].mean()),
        rms=math.sqrt((error[~limit] ** 2).mean()),
        contradicted=int((limit & (sign * error > 0)).sum()),
        bias_bound=math.nan if relative else float(error.mean()),
        rms_bound=math.nan if relative else math.sqrt((least**2).mean()),
    )
