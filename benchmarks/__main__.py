import argparse
import warnings
from pathlib import Path

from benchmarks import boosting, forests, histogram, inputs, insight
from benchmarks.harness import report
from benchmarks.tables import load_tables

SUITES = forests.SUITES | boosting.SUITES | histogram.SUITES | inputs.SUITES | insight.SUITES

parser = argparse.ArgumentParser(
    "python -m benchmarks", description="Time Arboleda beside its peers, on two threads."
)
parser.add_argument("suites", nargs="+", choices=SUITES)
parser.add_argument(
    "--data",
    type=Path,
    help="a folder of Parquet files with a `target` column, to run after the generated tables",
)
parser.add_argument("--tables", type=lambda names: names.split(","), help="only these, separated by commas")
parser.add_argument("--rows", type=int, help="cut each table to this many rows")
parser.add_argument("--repeats", type=int, default=3)
parser.add_argument("--seed", type=int, default=0, help="for generating and shuffling")
arguments = parser.parse_args()

warnings.simplefilter("ignore")
tables = (
    table.cut(arguments.rows) for table in load_tables(arguments.data, arguments.tables, arguments.seed)
)
suites = [SUITES[name] for name in arguments.suites]
report(
    ((table.name, benchmark) for table in tables for suite in suites for benchmark in suite(table)),
    arguments.repeats,
)
