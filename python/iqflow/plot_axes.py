"""Makes the Matplotlib axes of a plot, and labels them from the names and units of results."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, MaxNLocator

MOST_IN_LEGEND = 12
_PREFIXES = {-9: "n", -6: "µ", -3: "m", 0: "", 3: "k", 6: "M", 9: "G"}


def start(ax: Axes | None, title: str) -> Axes:
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(figsize=(9, 5), layout="constrained")[1]
    ax.set_title(ax.get_title() or title)
    return ax


def label(axis: Axis, name: str, unit: str) -> None:
    """The coordinates stay in the unit itself, and the ticks get its prefixes."""

    def tick(value: float, _: int) -> str:
        largest = np.abs(axis.get_view_interval()).max()
        power = int(np.clip(3 * (np.log10(largest) // 3), -9, 9 if unit == "Hz" else 0))
        scaled = round(value / 10.0**power, 11)
        return f"{scaled:.12g} {_PREFIXES[power]}{unit}".replace("-", "−") if scaled else "0"

    axis.set_label_text(name[:1].upper() + name[1:] + (f" ({unit})" if unit else ""))
    if unit in ("Hz", "s"):
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 2.5, 5, 10]))
        axis.set_major_formatter(FuncFormatter(tick))


def time_name(utc: np.datetime64, time_s: float) -> str:
    """Of an axis of time on which `utc` stands at `time_s`."""
    if np.isnat(utc):
        return "time"
    origin = utc - np.timedelta64(round(1e9 * time_s) - 500, "ns")  # rounded to a microsecond
    text = np.datetime_as_string(origin, "us").replace("T", " ").rstrip("0").rstrip(".")
    return f"time from {text} UTC"


def legend(ax: Axes) -> None:
    if 1 < len(ax.get_legend_handles_labels()[0]) <= MOST_IN_LEGEND:
        ax.legend(loc="best", fontsize="small")
