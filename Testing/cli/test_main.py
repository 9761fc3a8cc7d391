import subprocess
import sys

import pytest

from RadReceptorLogic.cli import main
from RadReceptorLogic.errors import describe


def test_help_lists_the_commands_without_loading_a_numerical_library():
    code = "import sys, RadReceptorLogic.cli as c; c.main(['--help'], standalone_mode=False); print(*sys.modules)"
    words = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout.split()
    assert {"demo", "view", "predict", "extract", "icc", "batch", "train"} <= set(words)
    assert not {"numpy", "SimpleITK", "pydantic"} & set(words)


@pytest.mark.parametrize("error", [FileNotFoundError(2, "No such file", "/Doe_Jane/t2.nii"), RuntimeError("/Doe_Jane")])
def test_another_librarys_error_never_brings_its_path_along(error):
    assert "Doe" not in describe(error)


SECRETS = ["Doe_Jane", "/data/Doe_Jane/t2.nii", "C:\\Doe's is not 'Jane\n", "--study/Doe_Jane", "--Doe_Jane"]


@pytest.mark.parametrize("secret", SECRETS)
def test_the_option_parser_never_quotes_what_may_be_a_path(cli, secret):
    attempts = [[secret], ["models", secret, secret], ["phantom", "--out", "x", secret]]
    for name, command in main.commands.items():
        for option in command.params:
            if option.param_type_name == "option" and option.type.name != "text" and not option.is_flag:
                attempts.append([name, option.opts[0], *[secret] * option.nargs])
    assert len(attempts) > 20
    for arguments in attempts:
        result = cli(*arguments)
        assert result.exit_code == 2 and "Doe" not in result.output and "Jane" not in result.output, arguments


def test_the_option_parser_still_says_what_is_wrong(cli):
    assert "--jobs" in cli("batch", "--job").output.partition("Error")[2]
    assert "'--engine': it is not one of 'kernels'" in cli("batch", "--engine", "steam").output
    assert "'--jobs': it is not a valid integer" in cli("batch", "--jobs", "many").output


def test_a_path_given_in_place_of_a_columns_name_is_not_quoted(cli, tmp_path):
    (table := tmp_path / "Doe_Jane.csv").write_text("id,x\na,1\n")
    result = cli("icc", table, table, "--id", table, "--out", tmp_path / "icc.csv")
    assert "no column" in result.output and "Doe" not in result.output
