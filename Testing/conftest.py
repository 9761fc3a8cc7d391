import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from RadReceptorLogic.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_data_folder(tmp_path_factory):
    """Keep the drafts of the viewers that tests start away from the user's own."""
    os.environ["XDG_DATA_HOME"] = str(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="session")
def data():
    """The folder of real images and tables, which is not part of the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("no real data in ../shared/data")
    return folder


@pytest.fixture
def cli():
    """Run `radreceptor` in this process and return click's result."""
    return lambda *arguments: CliRunner().invoke(main, [str(argument) for argument in arguments])
