"""Figures in notebooks and scripts."""

import os
from inspect import unwrap

import matplotlib
import nbclient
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


def test_show_opens_a_figure_that_pyplot_did_not_know(em, monkeypatch):
    shown = []
    monkeypatch.setattr(pyplot, "show", lambda: shown.append(pyplot.gcf()))
    figure = unwrap(gsa.plots.indices)(em)
    figure.show()
    assert shown == [figure]


def test_global_settings_stay_as_they_were(em):
    pyplot.get_backend()
    with matplotlib.rc_context({"font.size": 11}):
        before = dict(matplotlib.rcParams)
        em.plot()
        assert dict(matplotlib.rcParams) == before
