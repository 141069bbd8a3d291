import pandas as pd

from benchmarks.tables import load_tables


def test_a_file_named_like_a_generated_table_runs_beside_it(tmp_path):
    pd.DataFrame({"x": range(8), "target": [0, 1] * 4}).to_parquet(tmp_path / "made_small.parquet")
    shapes = {table.name: table.X.shape for table in load_tables(tmp_path, ["made_small"], seed=0)}
    assert shapes == {"made_small": (800, 10), "made_small.parquet": (8, 1)}
