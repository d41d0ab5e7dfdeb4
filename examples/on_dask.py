"""Compile and score on a Dask cluster: python examples/on_dask.py"""

from pathlib import Path

import dask.dataframe as dd
from dask.distributed import Client

import rulewright


def main():
    path = Path(__file__).with_name("applications.csv")
    table = dd.read_csv(path, blocksize="20kB", dtype=str, keep_default_na=False)
    engine = rulewright.compile(table, target="approved", method="cart", sample=600)
    decided = rulewright.decide_partitions(engine, table)
    print(engine.text)
    print(decided.groupby("rule").size().compute().sort_index().to_string())


if __name__ == "__main__":
    with Client(n_workers=2, host="127.0.0.1", dashboard_address=None):
        main()
