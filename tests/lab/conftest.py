import pytest

from arboleda.cli import main
from tests.lab.hosts import lab_server, runtime_folder, web_host


@pytest.fixture(scope="session")
def served():
    with lab_server() as address:
        yield address


@pytest.fixture(scope="session")
def exported_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("host") / "my course"
    assert main(["lab", "--export", str(folder), "--runtime", str(runtime_folder())]) == 0
    return folder


@pytest.fixture(scope="session")
def exported(exported_folder):
    """The address of an exported site, in a subfolder of a plain web host."""
    with web_host(exported_folder.parent) as address:
        yield f"{address}my%20course/"
