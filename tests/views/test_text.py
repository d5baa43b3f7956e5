import math
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import csl
from csl import PriceList
from csl.policy.views import FORMATS, text
from csl.policy.views.wording import money, percent, printable
from tests.views import policies
from tests.views.policies import leaf, policy_of, question

CLINIC = """\
                                                         cases  cost so far
test pain (price 1.00)                                    100%         0.00
├─ none, mild* → decide well (95% likely)                  60%         1.00
└─ sharp → test glucose (price 17.61)                      40%         1.00
   ├─ ≤ 127.5 or blank → decide well (90% likely)          10%        18.61
   └─ > 127.5 → test insulin (price 20.68)                 30%        18.61
      ├─ ≤ -0.5 → decide well (80% likely)                 10%        39.29
      └─ > -0.5 or blank → check glucose (already paid)    20%        39.29
         ├─ ≤ 160 → decide refer                            5%        39.29
         └─ > 160* → decide ill (90% likely)               15%        39.29
* also takes a blank or an answer that no branch names"""


def test_shares_prices_and_discounts_by_hand():
    assert str(policies.clinic()) == CLINIC


def test_plain_characters_on_request():
    shown = text.render(policies.clinic(), ascii=True)
    assert shown.isascii()
    assert "   |- <= 127.5 or blank -> decide well" in shown


def test_folding_keeps_the_top_and_counts_the_rest():
    lines = text.render(policies.clinic(), max_nodes=6).splitlines()
    assert len(lines) == 1 + 5 + 1
    assert "test insulin (price 20.68) … 4 more nodes" in lines[5]


def test_a_test_that_only_opens_its_panel():
    prices = PriceList({"draw": 2, "iron": 9}, panels={"draw": "A", "iron": "A"}, discounted={"iron": 1})
    tree = question("vial", question("iron", leaf("a"), leaf("b"), threshold=1.0), groups=[["red"]])
    shown = str(policy_of(tree, prices, test_of={"vial": "draw"}))
    assert "test vial (price 2.00 for draw, opens its panel)" in shown
    assert "any result → test iron (price 1.00)" in shown


def test_branches_for_blanks_alone():
    assert "(blank) → decide c" in str(policy_of(question(0, *map(leaf, "abc"), threshold=1.0, blank=2)))
    shown = str(policy_of(question(0, *map(leaf, "ab"), threshold=math.inf, blank=1)))
    assert all(part in shown for part in ["test column 0", "any number → decide a", "(blank) → decide b"])


def test_asking_whether_an_answer_is_blank():
    shown = str(policy_of(question("x", leaf("a"), leaf("b"), groups=[[], []], blank=1)))
    assert all(part in shown for part in ["not blank → decide a", "(blank) → decide b"])


def test_a_long_list_is_shortened_only_where_nothing_is_lost():
    shown = str(policy_of(question("x", leaf("a"), leaf("b"), groups=[range(9), range(10, 19)])))
    assert "any other answer* → decide a" in shown
    assert "10, 11, 12, 13, 14, 15, 16, 17, 18 → decide b" in shown


def test_users_text_cannot_steer_the_terminal():
    policy = policies.awkward()
    shown = str(policy)
    assert len(shown.splitlines()) == len(policy.nodes) + 2
    assert "\x1b" not in shown
    assert all(each in shown for each in policies.AWKWARD if each.isprintable())


def test_ideographs_take_two_cells():
    _, root, wide, narrow, _ = str(policy_of(question("x", leaf("血圧"), leaf("bp"), threshold=1.0))).split(
        "\n"
    )
    assert len(root) == len(narrow) == len(wide) + 2


@pytest.mark.parametrize(
    ("write", "value", "expected"),
    [
        (money, 1234.5, "1,234.50"),
        (money, -0.0, "0.00"),
        (money, -0.00042, "-0.00042"),
        (percent, 0.0004, "<0.1%"),
        (percent, 0.004, "0.4%"),
        (percent, 0.996, "99.6%"),
        (percent, 0.9996, ">99.9%"),
        (percent, 0.0, "0%"),
        (printable, 0.1 + 0.2, "0.3"),
        (printable, 0.00001, "0.00001"),
        (printable, 1700000000123.5, "1700000000123.5"),
        (printable, " ", '" "'),
        (printable, "a\u202eb\x00", "a\\u202eb\\x00"),
    ],
)
def test_wording(write, value, expected):
    assert write(value) == expected


def test_the_views_need_only_numpy():
    imports = "; ".join(f"import csl.policy.views.{name}" for name in FORMATS)
    heavy = "{'scipy', 'sklearn', 'pandas', 'matplotlib', 'jinja2'}"
    subprocess.run(
        [sys.executable, "-I", "-c", f"import sys; {imports}; assert not {heavy} & set(sys.modules)"],
        check=True,
    )


def test_a_test_that_is_checked_twice_in_a_row_is_one_box_with_ranges():
    upper = question("x", leaf("b"), leaf("c"), threshold=80.0, fallback=1)
    lines = str(policy_of(question("x", leaf("a"), upper, threshold=40.0, fallback=1))).splitlines()
    assert [line.split("  ")[0] for line in lines[1:5]] == [
        "test x (price 1.00)",
        "├─ ≤ 40 → decide a",
        "├─ > 40 and ≤ 80 → decide b",
        "└─ > 80* → decide c",
    ]


def test_thresholds_are_written_as_their_column_is():
    assay = np.round(np.r_[np.linspace(20, 32, 40), np.linspace(32.1, 45, 40)], 1)
    X = pd.DataFrame({"assay": np.tile(assay, 2), "smoker": np.repeat([0, 1], 80)})
    shown = str(csl.GreedyDiagnosticClassifier(0.001).fit(X, (X["assay"] > 32) & (X["smoker"] == 1)).policy_)
    assert all(re.search(f"─ {branch}\\*? →", shown) for branch in ["no", "yes", "≤ 32.0", "> 32.0"])
