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
        case(9, False, tilec=timed(5.55), submission={"error": "timed out after 9 s"}),
        case(1, False, tilec=timed(None)),
    ],
    "geometric_means": {"tilec": timed(4)},
}


def test_the_table_has_the_timed_shapes():
    assert table(REPORT).splitlines()[2:] == [
        "| op | 2, 8 R | 4.0 |  | 2.0 |  |  | 16.0† |  |",
        "|  | 2, 9 | 5.5 |  |  | timed out |  |  |  |",
        "| **geometric mean** | **of the ranked** | **4.0** |  |  |  |  |  |  |",
    ]


def test_the_chart_puts_each_time_on_its_multiple_of_the_floor():
    drawing = ElementTree.fromstring(chart(REPORT))
    ticks = {text.text: text.get("x") for text in drawing.iterfind("{*}text")}
    dots = {dot.get("cx"): dot.get("fill") == "none" for dot in drawing.iterfind("{*}circle")}
    assert dots == {ticks["2"]: False, ticks["8"]: True}
