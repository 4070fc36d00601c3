"""The examples in the README and the manual run as they are written."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from bayes_gsa.cli.commands import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = "docs/examples/heated_room.csv"


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL
    )


@pytest.fixture(autouse=True)
def _in_a_copy(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "docs/examples", tmp_path / "docs/examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.filterwarnings("ignore::bayes_gsa.FitWarning")
@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples(page):
    exec(compile("\n".join(blocks(page, "python")), page.name, "exec"), {})


def test_commands_on_the_example_table():
    lines = [line for page in PAGES for block in blocks(page, "sh") for line in block.splitlines()]
    commands = {tuple(shlex.split(line, comments=True)[1:]) for line in lines if EXAMPLE in line}
    assert commands
    for arguments in commands:
        done = CliRunner().invoke(app, arguments)
        assert done.exit_code == 0, done.output


def test_the_readme_shows_real_output():
    (shown,) = blocks(ROOT / "README.md", "text")
    printed = CliRunner().invoke(app, ["analyze", EXAMPLE]).stdout
    number = r"\d\.\d{3}"
    assert re.sub(number, "#", shown) == re.sub(number, "#", printed)
    figures = [list(map(float, re.findall(number, text))) for text in (shown, printed)]
    assert figures[0] == pytest.approx(figures[1], abs=0.01)
