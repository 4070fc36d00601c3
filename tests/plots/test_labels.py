from hypothesis import given, settings
from hypothesis import strategies as st

from bayes_gsa.plots.labels import label, labels


def test_short_names_stay_whole():
    assert labels(["k_sat", "$a_b$", "air changes"]) == ["k_sat", "$a_b$", "air changes"]


def test_long_names_keep_both_ends():
    assert label("start" + "-" * 100 + "end", 12, 1) == "start-…--end"


def test_lines_break_between_words():
    assert label("frozenPrecipMultip_multp", 22) == "frozenPrecipMultip_\nmultp"


def test_wide_characters_count_double():
    assert label("温" * 10, 12) == "温" * 5 + "\n" + "温" * 5


@settings(derandomize=True, deadline=None, max_examples=80)
@given(
    st.text("ab_", max_size=80),
    st.sets(st.text("ab_1", min_size=1, max_size=50), min_size=2, max_size=6),
    st.text("ab_", max_size=80),
    st.integers(10, 30),
    st.integers(1, 2),
)
def test_labels_fit_and_tell_names_apart(start, middles, end, width, lines):
    short = labels([start + middle + end for middle in sorted(middles)], width, lines)
    assert len(set(short)) == len(middles)
    rows = [text.split("\n") for text in short]
    assert all(len(each) <= lines and max(map(len, each)) <= width for each in rows)
