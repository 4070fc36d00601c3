"""Figures in notebooks and scripts."""

import os

import matplotlib
import nbclient
import numpy as np
from matplotlib import pyplot
from nbformat import v4

import bayes_gsa as gsa


def test_a_notebook_shows_each_figure_once(em, tmp_path):
    em.save(tmp_path / "em.nc")
    pictures = {
        "import sys, bayes_gsa as gsa; result = gsa.load('em.nc'); result.plot()": 1,
        "assert 'matplotlib.pyplot' not in sys.modules": 0,
        "import matplotlib.pyplot as plt; result.plot()": 1,
        "figure = result.plot()": 1,
        "assert not plt.get_fignums()": 0,
    }
    notebook = v4.new_notebook(cells=[v4.new_code_cell(source) for source in pictures])
    environment = os.environ | {"IPYTHONDIR": str(tmp_path), "MPLBACKEND": ""}
    nbclient.NotebookClient(notebook).execute(cwd=tmp_path, env=environment)
    shown = [sum("image/png" in o.get("data", {}) for o in cell.outputs) for cell in notebook.cells]
    assert shown == list(pictures.values())


def test_pyplot_knows_of_the_figure(em):
    assert em.plot() is pyplot.gcf()
    assert len(pyplot.get_fignums()) == 1


def test_global_settings_stay_as_they_were(em, tmp_path):
    pyplot.get_backend()
    with matplotlib.rc_context({"font.size": 11}):
        before = dict(matplotlib.rcParams)
        pyplot.close(em.plot())
        em.report(tmp_path / "report.html")
        assert dict(matplotlib.rcParams) == before
    assert not pyplot.get_fignums()


def test_a_loaded_result_gives_the_same_picture(mixed, tmp_path, readable):
    mixed.save(tmp_path / "mixed.nc")
    figures = [
        r.plot("main_effects", output="crop") for r in (mixed, gsa.load(tmp_path / "mixed.nc"))
    ]
    np.testing.assert_array_equal(*(readable(figure).canvas.buffer_rgba() for figure in figures))
