"""What every command does with `-o`."""

import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import arboleda
from arboleda.cli import main

FIT = "fit houses.csv -t price --model forest --set n_estimators=5"
STUDY = "houses.csv -t price --set n_estimators=3 --set effort=0.01"
posix = pytest.mark.skipif(os.name != "posix", reason="needs links and limits on file size")


@pytest.fixture
def model(houses):
    assert main(f"{FIT} -o model".split()) == 0


def test_predictions_go_to_standard_output_alone(model, capfdbinary):
    main(["predict", "model", "houses.csv", "-o", "out.csv"])
    capfdbinary.readouterr()
    assert main(["predict", "model", "houses.csv", "-o", "-"]) == 0
    out, err = capfdbinary.readouterr()
    assert out == Path("out.csv").read_bytes()
    assert b"Wrote 300 predictions to standard output." in err
    assert not Path("-").exists()


@pytest.mark.parametrize("command", [FIT, f"compare {STUDY}"])
def test_a_model_goes_to_standard_output_alone(command, houses, capfdbinary):
    assert main(f"{command} -o -".split()) == 0
    out, err = capfdbinary.readouterr()
    Path("model").write_bytes(out)
    assert arboleda.load("model").feature_names_in_.tolist() == ["area", "zone", "noise"]
    assert b"Predicting price" in err


def test_a_report_goes_to_standard_output_alone(houses, capfdbinary):
    assert main(f"report {STUDY} -o -".split()) == 0
    page = capfdbinary.readouterr().out.lower()
    assert page.startswith(b"<!doctype html>")
    assert page.rstrip().endswith(b"</html>")


@pytest.mark.parametrize(
    ("command", "message"), [(f"{FIT} --json -o -", "--json and -o"), ("lab --export -", "need a folder")]
)
def test_what_standard_output_cannot_take_is_refused(command, message, houses, run):
    result = run(command)
    assert (result.status, result.out) == (1, "")
    assert message in result.err
    assert os.listdir() == ["houses.csv"]


@posix
@pytest.mark.parametrize(
    "command", [f"{FIT} -o", "predict model houses.csv -o", f"report {STUDY} -o", "demo -o", "lab --export"]
)
def test_a_loop_of_links_is_one_line_that_names_it(command, model, run):
    Path("loop.html").symlink_to("loop.html")
    result = run(f"{command} loop.html")
    assert result.status == 1
    [line] = result.err.splitlines()
    assert line.startswith("Error: loop.html")


@posix
def test_a_failed_write_is_one_line_that_names_the_file_and_leaves_nothing(model, houses):
    pl.concat([houses] * 100).with_columns(id=pl.int_range(30_000)).write_csv("many.csv")
    outputs = ["out.csv", "out.csv.gz", "out.parquet"]
    commands = [f"predict model many.csv -o {name}" for name in outputs]
    commands += [f"{FIT} -o out.model", "lab --export out/site"]
    # Each command runs once freely, so that nothing but its output is left to write under the limit.
    script = """
import resource, sys
from arboleda.cli import main
for command in sys.argv[1:]:
    assert main(command.replace(" out", " free").split()) == 0
resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
assert all(main(command.split()) == 1 for command in sys.argv[1:])
"""
    result = subprocess.run([sys.executable, "-c", script, *commands], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    errors = [line for line in result.stderr.splitlines() if not line.startswith(("Warning:", "arboleda:"))]
    for line, name in zip(errors, [*outputs, "out.model", "out/site/"], strict=True):
        assert line.startswith(f"Error: {name}")
        assert line.endswith(": File too large.")
    assert [name for name in os.listdir() if name.startswith((".", "out"))] == []


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_a_job_is_done_when_a_standard_stream_is_closed(stream, houses, monkeypatch):
    monkeypatch.setattr(sys, stream, None)
    assert main(f"{FIT} -o model".split()) == 0
    assert main(["predict", "model", "houses.csv", "-o", "out.csv"]) == 0
    assert len(pl.read_csv("out.csv")) == len(houses)
