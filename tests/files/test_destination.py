import errno
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from arboleda.files.output.destination import check_output, write_output

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs links, pipes and signals")


def python(script, *arguments, **options):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(command, stderr=subprocess.PIPE, text=True, **options)


@pytest.mark.parametrize("name", ["-", "/dev/stdout", "/dev/fd/1", "link"])
def test_standard_output_is_added_to_and_never_replaced(name, tmp_path):
    (tmp_path / "link").symlink_to("/dev/stdout")
    (tmp_path / "log").write_text("earlier\n")
    script = """
import sys
from arboleda.files.output.destination import check_output, write_output
check_output(sys.argv[1])
write_output([b"a\\n", b"b\\n"], sys.argv[1])
print("later")
"""
    with (tmp_path / "log").open("ab") as log:
        python(script, name, stdout=log, cwd=tmp_path, check=True)
    assert (tmp_path / "log").read_text() == "earlier\na\nb\nlater\n"
    assert sorted(os.listdir(tmp_path)) == ["link", "log"]


def test_any_open_descriptor_is_added_to_unless_it_is_the_input(tmp_path):
    (tmp_path / "log").write_text("earlier\n")
    with (tmp_path / "log").open("ab") as log:
        write_output([b"a\n"], f"/dev/fd/{log.fileno()}")
        with pytest.raises(ValueError, match="overwrite the input"):
            check_output(f"/dev/fd/{log.fileno()}", tmp_path / "log")
    assert (tmp_path / "log").read_text() == "earlier\na\n"


def test_a_named_pipe_stays_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    check_output(pipe)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    write_output([b"a", b"b"], pipe)
    assert os.read(reader, 9) == b"ab"
    os.close(reader)
    assert pipe.is_fifo()


def test_the_draft_is_beside_the_target_and_as_private_as_it(tmp_path):
    (target := tmp_path / "out").write_text("earlier")
    target.chmod(0o600)
    (link := tmp_path / "links" / "out").parent.mkdir()
    link.symlink_to(target)

    def chunks():
        [draft] = tmp_path.glob(".*")
        assert draft.is_file()
        assert draft.stat().st_mode & 0o777 == 0o600
        yield b"new"

    write_output(chunks(), link)
    assert link.is_symlink()
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o600)


def test_a_new_file_is_like_any_other_and_may_come_from_any_thread(tmp_path):
    (tmp_path / "other").write_text("")
    with ThreadPoolExecutor(1) as pool:
        pool.submit(write_output, [b"new"], tmp_path / ("n" * 255)).result()
    assert (tmp_path / ("n" * 255)).stat().st_mode == (tmp_path / "other").stat().st_mode


def test_a_failure_to_read_is_not_blamed_on_the_output(tmp_path):
    with pytest.raises(FileNotFoundError) as failure:
        write_output(((tmp_path / name).read_bytes() for name in ["input"]), tmp_path / "out")
    assert failure.value.filename == str(tmp_path / "input")
    assert os.listdir(tmp_path) == []


def test_a_loop_of_links_is_named(tmp_path):
    (loop := tmp_path / "loop").symlink_to("loop")
    for path in (loop, loop / "out"):
        with pytest.raises(OSError, match="loop") as failure:
            check_output(path)
        assert (failure.value.errno, failure.value.filename) == (errno.ELOOP, str(path))


STOPPED_HALFWAY = """
import signal, sys
import polars as pl
from arboleda.files.output.write_table import write_table

def batches():
    yield pl.DataFrame({"n": [1]})
    signal.raise_signal(int(sys.argv[2]))
    yield pl.DataFrame({"n": [2]})

write_table(batches(), sys.argv[1])
"""


@pytest.mark.parametrize(
    ("name", "stop"), [("o.csv", "SIGTERM"), ("o.parquet", "SIGTERM"), ("o.csv", "SIGHUP")]
)
def test_a_signal_to_stop_leaves_the_earlier_file_and_no_draft(name, stop, tmp_path):
    number = int(getattr(signal, stop))
    (tmp_path / name).write_text("earlier")
    script = f"import signal; signal.signal({number}, signal.SIG_DFL)" + STOPPED_HALFWAY
    assert python(script, tmp_path / name, number).returncode == -number
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_program_keeps_its_own_handling_of_signals(tmp_path):
    script = "import signal; signal.signal(signal.SIGTERM, lambda *_: None)" + STOPPED_HALFWAY
    python(script, tmp_path / "o.csv", int(signal.SIGTERM), check=True)
    assert (tmp_path / "o.csv").read_text() == "n\n1\n2\n"
    before = signal.getsignal(signal.SIGTERM)
    write_output([b""], tmp_path / "o.csv")
    assert signal.getsignal(signal.SIGTERM) == before
