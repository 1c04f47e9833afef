"""The table and the chart that the docs take from a run's JSON."""

from xml.etree import ElementTree

from benchmark.publish import chart, table


def timed(microseconds, passed=True):
    return {"microseconds": microseconds, "passed": passed, "error": None}


def case(size, ranked, **results):
    return {"op": "op", "sizes": {"M": 2, "N": size}, "ranked": ranked, "results": results}


REPORT = {
    "card": {"name": "a card"},
    "cases": [
        case(8, True, tilec=timed(4), floor=timed(2), fla=timed(16, passed=False)),
        case(9, False, tilec=timed(5.55), submission={"error": "timed out", "passed": False}),
        case(7, True, tilec=timed(4), floor=timed(2), fla=timed(16), submission=timed(8)),
        case(1, False, tilec=timed(None)),
    ],
    "geometric_means": {"tilec": timed(4)},
}


def test_the_table_has_the_timed_shapes():
    assert table(REPORT).splitlines()[2:] == [
        "| op | 2, 8 R | 4.0 | 2.0 |  | 16.0† |  |",
        "|  | 2, 9 | 5.5 |  | timed out |  |  |",
        "|  | 2, 7 R | 4.0 | 2.0 | 8.0 | 16.0 | 8.0 |",
        "| **geometric mean** | **of the ranked** | **4.0** |  |  |  |  |",
    ]


def test_the_best_rivals_have_a_mean_only_if_each_shape_has_one():
    cases = [
        case(8, True, tilec=timed(1), fla=timed(2)),
        case(9, True, tilec=timed(1), fla=timed(8)),
    ]
    assert table(REPORT | {"cases": cases}).endswith("| **4.0** |  | **4.0** |\n")


def test_the_chart_puts_each_time_on_its_multiple_of_the_floor():
    drawing = ElementTree.fromstring(chart(REPORT | {"cases": REPORT["cases"][:2]}))
    ticks = {text.text: text.get("x") for text in drawing.iterfind("{*}text")}
    dots = {dot.get("cx"): dot.get("fill") == "none" for dot in drawing.iterfind("{*}circle")}
    assert dots == {ticks["2"]: False, ticks["8"]: True}
