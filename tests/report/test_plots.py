import dataclasses
import io

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

from csl import plots
from csl.diagnosis import FrontierPoint, evaluate
from tests.report import examples
from tests.screening import ERRORS, SCAN, SCREEN, screening


@pytest.fixture
def ax():
    return Figure(layout="constrained").add_subplot()


def labels(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def lines(ax):
    return {line.get_label(): line.get_xydata() for line in ax.lines}


def test_the_breakdown_runs_from_dearest_to_cheapest(ax):
    estimate = examples.diagnosis().estimate
    assert plots.cost_breakdown(estimate, ax=ax) is ax
    assert labels(ax) == [
        "ill, decided well",
        "well, decided ill",
        "glucose",
        "insulin",
        "ill, decided refer",
        "pain",
    ]
    assert [bar.get_width() for bar in ax.patches] == pytest.approx([40, 10, 7.044, 6.204, 3, 1])


def test_a_long_breakdown_keeps_its_total(ax):
    estimate = examples.diagnosis().estimate
    plots.cost_breakdown(dataclasses.replace(estimate, by_test=dict.fromkeys(range(40), 1.0)), ax=ax)
    assert labels(ax)[-1] == "29 others"
    assert sum(bar.get_width() for bar in ax.patches) == pytest.approx(40 + 53)


def test_a_name_is_never_a_formula(ax):
    estimate = examples.diagnosis().estimate
    plots.cost_breakdown(dataclasses.replace(estimate, by_test={"$x$": 1.0, r"$\frac$": 2.0}), ax=ax)
    drawing = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(drawing, format="svg")
    assert ">$x$</text>" in drawing.getvalue()


def test_baselines_stack_mistakes_on_tests(ax):
    findings = examples.diagnosis()
    plots.baseline_costs(findings.estimate, findings.baselines, ax=ax)
    assert [bar.get_x() + bar.get_width() for bar in ax.patches[3:]] == pytest.approx([67.248, 70, 89.29])


def test_the_sweep_is_drawn_in_order(ax):
    sweep = examples.diagnosis().variations.sweep
    drawn = lines(plots.cost_sweep(sweep[::-1], ax=ax))
    assert drawn["The policy"][:, 1].tolist() == [40.5, 120]
    assert drawn["Test nothing"][:, 1].tolist() == [35, 140]


def test_the_profit_curve_by_hand(ax):
    drawn = lines(plots.profit_curve(examples.campaign(), ax=ax))
    assert drawn["The model's order"][[0, 1, 2, 3, -1]].tolist() == [
        [0, 0],
        [0.05, 9],
        [0.1, 8],
        [0.15, 13],
        [1, 1],
    ]
    assert drawn["Where the model stops"].tolist() == [[0.4, 8]]


def test_reliability_with_wilsons_intervals(ax):
    plots.reliability_diagram(examples.campaign(), n_bins=2, ax=ax)
    assert ax.lines[1].get_xydata() == pytest.approx(np.array([[0.055, 0.1], [0.155, 0.2]]))
    # The intervals for 1 and 2 successes in 10 trials, as tables give them.
    intervals = np.array(ax.collections[0].get_segments())[:, :, 1]
    assert intervals == pytest.approx(np.array([[0.018, 0.404], [0.057, 0.510]]), abs=1e-3)


def test_without_axes_a_plot_opens_a_figure():
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    figure = plots.profit_curve(examples.campaign()).figure
    assert figure is pyplot.gcf()
    pyplot.close(figure)


def test_the_frontier_is_drawn_beside_another_way(ax):
    screen, scan = (evaluate(each, *screening(), ERRORS) for each in (SCREEN, SCAN))
    points = [
        FrontierPoint("ill", each.sensitivity["ill"], each.test_cost, SCAN, each, {})
        for each in (screen, scan)
    ]
    curve, today = lines(plots.frontier(points, beside={"Today": screen}, ax=ax)).values()
    assert (curve.tolist(), today.tolist()) == ([[1, 0.8], [20, 1]], [[1, 0.8]])
    assert [text.get_text() for text in ax.texts] == ["1: 88.9%", "2: 100.0%"]
