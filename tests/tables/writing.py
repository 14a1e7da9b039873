"""Small tables, written as CSV."""

import csv
import io

from hypothesis import HealthCheck, settings

seeded = settings(
    derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


def table(sep=",", **columns):
    out = io.StringIO()
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    csv.writer(out, delimiter=sep, lineterminator="\n").writerows(rows)
    return out.getvalue()


def beside_y(cells, sep=",", name="x"):
    return table(sep, **{name: cells}, y=[at * 7 % 5 for at in range(len(cells))])
