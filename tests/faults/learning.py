"""A model with one test, x, learned by the command from a file."""

import csl
from tests.cli.running import run, write
from tests.routes import write_csv

WELL, ILL = range(80, 90), range(170, 180)


def learned(well=WELL, ill=ILL, options="", form="{}"):
    cells = [form.format(cell) for cell in (*well, *ill)]
    write_csv("cases.csv", {"x": cells, "y": ["well"] * len(well) + ["ill"] * len(ill)})
    write("prices.csv", "test,cost\nx,1\n")
    write("errors.csv", "true,decision,cost\nill,well,100\nwell,ill,90\n")
    run(f"fit cases.csv --target y --prices prices.csv --errors errors.csv --folds 2 -o model.json {options}")
    return csl.load("model.json")
