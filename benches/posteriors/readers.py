"""Loads the draws that `posteriors check` wrote with stanio, CmdStanPy and ArviZ, and compares with our summaries."""

import json
import math
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import arviz
import cmdstanpy
import numpy
import stanio

TOLERANCE = 1e-8
IS_ARVIZ_0 = arviz.__version__.startswith("0.")
IS_CMDSTANPY_1 = cmdstanpy.__version__.startswith("1.")


def element(variables: Mapping[str, Any], address: str) -> Any:
    """The draws at an address such as `m[1][2]`, from arrays whose last axes are the variable's own."""
    indices = [int(index) for index in re.findall(r"\[(\d+)\]", address)]
    return numpy.asarray(variables[address.split("[")[0]])[(..., *indices)]


def statistics(draws: Any) -> dict[str, float]:
    """What NumPy and ArviZ make of the draws of one number, given by chain."""
    tail = {} if IS_ARVIZ_0 else {"prob": (0.05, 0.95)}
    return {
        "mean": draws.mean(),
        "sd": draws.std(ddof=1),
        "q5": numpy.quantile(draws, 0.05),
        "median": numpy.median(draws),
        "q95": numpy.quantile(draws, 0.95),
        "mcse_mean": arviz.mcse(draws, method="mean"),
        "mcse_sd": arviz.mcse(draws, method="sd"),
        "ess_bulk": arviz.ess(draws, method="bulk"),
        "ess_tail": arviz.ess(draws, method="tail", **tail),
        "r_hat": arviz.rhat(draws),
    }


def differences(folder: Path) -> Iterator[str]:
    """Each thing on which a reader disagrees with us."""
    ours = json.loads((folder / "summary.json").read_text())
    chains = [str(path) for path in sorted(folder.glob("chain-*.csv"))]

    header, table = stanio.read_csv(chains)
    by_stanio = stanio.stan_variables(stanio.parse_header(header), table)
    is_from_nuts = "energy__" in by_stanio
    if IS_CMDSTANPY_1 and not is_from_nuts:
        # It refuses every run without a warm-up, even Stan's own.
        return
    fit = cmdstanpy.from_csv(chains) if IS_CMDSTANPY_1 else cmdstanpy.from_output_files(folder)
    by_cmdstanpy = fit.stan_variables()
    loaded = arviz.from_cmdstan(chains) if IS_ARVIZ_0 else arviz.from_cmdstanpy(fit)

    if len(arviz.summary(loaded)) != len(ours["summary"]):
        yield "ArviZ has other columns"
    for address, row in ours["summary"].items():
        draws = element(loaded.posterior, address)
        if not numpy.array_equal(element(by_stanio, address), draws):
            yield f"stanio has other draws of {address} than ArviZ"
        if not numpy.array_equal(element(by_cmdstanpy, address), draws.ravel()):
            yield f"CmdStanPy has other draws of {address} than ArviZ"
        for name, theirs in statistics(draws).items():
            if not math.isclose(row[name], float(theirs), rel_tol=TOLERANCE):
                yield f"{name} of {address} is {row[name]}, and {theirs} in ArviZ"

    if is_from_nuts:
        if int(loaded.sample_stats["diverging"].sum()) != ours["divergences"]:
            yield "ArviZ counts other divergences"
        if (by_stanio["energy__"] < -by_stanio["lp__"]).any():
            yield "a kinetic energy is negative"


def loo_differences(path: Path) -> Iterator[str]:
    """Each number on which ArviZ's cross-validation disagrees with ours. Before version 1 it fits tails otherwise."""
    if IS_ARVIZ_0:
        return
    ours = json.loads(path.read_text())
    groups = {name: {"x": numpy.moveaxis(ours[name], 0, -1)} for name in ("posterior", "log_likelihood")}
    groups["log_likelihood"] = {"y": groups["log_likelihood"]["x"]}
    loo = arviz.loo(arviz.from_dict(groups), pointwise=True)
    theirs = {"elpd": loo.elpd, "se": loo.se, "p_loo": loo.p, "pointwise": loo.elpd_i, "pareto_k": loo.pareto_k}
    for name, value in theirs.items():
        if not numpy.allclose(ours[name], value, rtol=TOLERANCE, atol=0):
            yield f"LOO's {name} is {ours[name]}, and {value} in ArviZ"


def main() -> None:
    folders = sorted(path.parent for path in Path(sys.argv[1]).glob("*/summary.json"))
    found = [f"{folder.name}: {difference}" for folder in folders for difference in differences(folder)]
    found += loo_differences(Path(sys.argv[1]) / "loo.json")
    if found or not folders:
        sys.exit("\n".join(found) or "there are no draws to compare")
    print(f"stanio, CmdStanPy {cmdstanpy.__version__} and ArviZ {arviz.__version__} agree with our summaries")


if __name__ == "__main__":
    main()
