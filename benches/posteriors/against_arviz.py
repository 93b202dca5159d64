"""Loads the draws that `posteriors check` wrote with ArviZ, and compares its summary with ours."""

import json
import math
import sys
from pathlib import Path

import arviz
import numpy

TOLERANCE = 1e-8
QUANTILES = {
    "q5": lambda x: numpy.quantile(x, 0.05),
    "median": numpy.median,
    "q95": lambda x: numpy.quantile(x, 0.95),
}


def differences(folder: Path) -> list[str]:
    """Each number on which the two disagree."""
    ours = json.loads((folder / "summary.json").read_text())
    chains = [str(path) for path in sorted(folder.glob("chain-*.csv"))]
    loaded = arviz.from_cmdstan(chains)
    table = arviz.summary(loaded, round_to="none", stat_funcs=QUANTILES)
    if set(table.index) != set(ours["summary"]):
        return [f"{folder.name}: ArviZ has the columns {list(table.index)}"]

    found = [
        f"{folder.name}: {statistic} of {name} is {value}, and {table.loc[name, statistic]} in ArviZ"
        for name, row in ours["summary"].items()
        for statistic, value in row.items()
        if not math.isclose(value, table.loc[name, statistic], rel_tol=TOLERANCE)
    ]
    if int(loaded.sample_stats.diverging.sum()) != ours["divergences"]:
        found.append(f"{folder.name}: ArviZ counts other divergences")
    return found


def main() -> None:
    folders = sorted(path.parent for path in Path(sys.argv[1]).glob("*/summary.json"))
    found = [difference for folder in folders for difference in differences(folder)]
    if found or not folders:
        sys.exit("\n".join(found) or "there are no draws to compare")
    print(f"ArviZ {arviz.__version__} loads {len(folders)} sets of draws, and agrees on each summary")


if __name__ == "__main__":
    main()
