"""Files saved by released versions open whole. Never rewrite one; add one for each new format."""

from pathlib import Path

import pandas as pd
import pytest

import bayes_gsa as gsa
from bayes_gsa.results.tree import FORMAT_VERSION

SAMPLES = sorted(Path(__file__).with_name("samples").glob("*.nc"))


def test_every_format_has_a_sample():
    assert {int(path.stem.split("-")[1]) for path in SAMPLES} == set(range(1, FORMAT_VERSION + 1))


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.stem)
def test_a_released_file_opens_whole(path, tmp_path):
    result = gsa.load(path)
    saved = pd.read_csv(path.with_suffix(".csv"), index_col=[0, 1])
    pd.testing.assert_frame_equal(result.summary()[saved.columns], saved, check_index_type=False)
    assert any("'depth'" in note for note in result.notes)
    assert set(result.fixable().inputs) == {("depth",)}
    assert result.plot("main_effects", output=result.outputs[0]).axes
    result.report(tmp_path / "report.html")
    assert "rain" in (tmp_path / "report.html").read_text("utf-8")
