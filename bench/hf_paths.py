"""Fits the HF model's terms to measured fields, and scores them on pairs of sites left out.

The table is CCIR's data bank D1, with the columns of `iqflow-predict --table`, and `tx`, `rx`,
`measured_dbuv` and `p533_dbuv`.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from iqflow.predict.circuits import skies
from iqflow.propagation import hf

FOLDS = 6
PRIOR_ROWS = 15  # The weight of a term's moving by its scale.


class Measurements:
    def __init__(self, table: pd.DataFrame) -> None:
        self.table, self.skies = table, list(skies(table))
        ends = table["tx"].str[:5] + " " + table["rx"]  # A long path has the same sites.
        self.pairs, _ = pd.factorize(ends)
        self.sizes = np.bincount(self.pairs)

    def errors(self, terms: hf.Terms) -> Any:
        found = -self.table["measured_dbuv"].to_numpy(float)
        for rows, sky in self.skies:
            found[rows] += hf.field_dbuv(sky, self.table["mhz"].to_numpy()[rows], terms)
        return found

    def fit(self, chosen: Any) -> hf.Terms:
        """A pair of sites with many rows counts for less in each."""
        guess = np.array(hf.Terms())
        in_db = np.char.endswith(hf.Terms._fields, "_db")
        scales = np.maximum(np.where(guess == 0, 0.5, guess / 2), 5 * in_db)
        weights = chosen * np.minimum(100 / self.sizes[self.pairs], 1) ** 0.25

        def terms(moves: Any) -> hf.Terms:
            return hf.Terms(*(guess + moves * scales))

        def misses(moves: Any) -> Any:
            return np.r_[weights * self.errors(terms(moves)), PRIOR_ROWS * moves]

        return terms(least_squares(misses, 0 * guess, ftol=1e-4).x)

    def held_out_errors(self) -> Any:
        folds, loads = np.zeros_like(self.sizes), np.zeros(FOLDS)
        for pair in np.argsort(-self.sizes, kind="stable"):
            folds[pair] = loads.argmin()
            loads[folds[pair]] += self.sizes[pair]
        held = [folds[self.pairs] == fold for fold in range(FOLDS)]
        return sum(rows * self.errors(self.fit(~rows)) for rows in held)

    def score(self, errors: Any) -> dict[str, float]:
        even = 1 / np.maximum(self.sizes[self.pairs], 30)
        return {
            "bias_db": round(np.mean(errors), 2),
            "rms_db": round(np.sqrt(np.mean(errors**2)), 2),
            "rms_by_pair_db": round(np.sqrt(np.average(errors**2, weights=even)), 2),
        }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.hf_paths", description=__doc__)
    parser.add_argument("table", type=Path)
    table = pd.read_csv(parser.parse_args().table)
    data = Measurements(table)
    found = {
        "p533": data.score((table["p533_dbuv"] - table["measured_dbuv"]).to_numpy()),
        "held_out": data.score(data.held_out_errors()),
        "shipped": data.score(data.errors(hf.FITTED)),
        "terms": [float(f"{term:.3g}") for term in data.fit(True)],
    }
    print(json.dumps(found))


if __name__ == "__main__":
    main()
