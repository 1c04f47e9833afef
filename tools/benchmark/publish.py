"""Rewrites the table and the chart in the docs from a file that `--json` wrote."""

import argparse
import json
import math
import re
import statistics
from pathlib import Path
from typing import Any

DOCS = Path(__file__).resolve().parents[2] / "docs"
# Each implementation's title, and its colour if it is in the chart.
COLUMNS = {
    "tilec": ("tilec", "#d55e00"),
    "floor": ("floor", ""),
    "submission": ("Helion", "#0072b2"),
    "submission_kernel": ("Helion kernel", "#56b4e9"),
    "fla": ("FLA", "#009e73"),
    "torch_compile": ("torch.compile", "#999999"),
}

Json = dict[str, Any]


def _shape(case: Json) -> str:
    return ", ".join(map(str, case["sizes"].values()))


def _cell(result: Json | None) -> str:
    if result is None:
        return ""
    if result["error"]:
        return "timed out" if result["error"].startswith("timed out") else "failed"
    return f"{result['microseconds']:.1f}{'' if result['passed'] else '†'}"


def _columns(report: Json) -> dict[str, tuple[str, str]]:
    ran = {name for case in report["cases"] for name in case["results"]}
    return {name: column for name, column in COLUMNS.items() if name in ran}


def _best_rival(case: Json) -> float | None:
    """The least time of any peer whose result was right."""
    rivals = [each for name, each in case["results"].items() if name not in ("tilec", "floor")]
    return min((each["microseconds"] for each in rivals if each["passed"]), default=None)


def table(report: Json) -> str:
    columns = _columns(report)
    rows = [["op", "shape", *(title for title, _ in columns.values()), "best rival"]]
    rows.append(["---", "---", *["--:"] * (len(columns) + 1)])
    named = None
    for case in report["cases"]:
        if case["results"]["tilec"]["microseconds"]:
            cells = [_cell(case["results"].get(name)) for name in columns]
            cells.append(f"{best:.1f}" if (best := _best_rival(case)) else "")
            op, named = "" if case["op"] == named else case["op"], case["op"]
            rows.append([op, _shape(case) + " R" * case["ranked"], *cells])
    means = [_cell(report["geometric_means"].get(name)) for name in columns]
    ranked = [case for case in report["cases"] if case["ranked"]]
    bests = [best for case in ranked if (best := _best_rival(case))]
    is_whole = "tilec" in report["geometric_means"] and len(bests) == len(ranked)
    means.append(f"{statistics.geometric_mean(bests):.1f}" if is_whole else "")
    rows.append(["**geometric mean**", "**of the ranked**", *(x and f"**{x}**" for x in means)])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def chart(report: Json) -> str:
    """A row for each ranked shape, with a dot for each time. One out of tolerance is hollow."""
    cases = [case for case in report["cases"] if case["ranked"]]
    left, doubling, top, pitch = 290, 75, 50, 22
    bottom = top + pitch * len(cases)
    parts = ['<rect width="100%" height="100%" fill="white"/>']

    def text(x: float, y: float, anchor: str, words: str, colour: str = "black") -> None:
        parts.append(f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{words}</text>')

    for power in range(7):
        x = left + doubling * power
        parts.append(f'<path d="M{x} {top - 12}V{bottom - 8}" stroke="#ddd"/>')
        text(x, bottom + 8, "middle", f"{2**power}")
    text(
        left + 3 * doubling,
        bottom + 28,
        "middle",
        f"Time over the floor's, {report['card']['name']}",
    )
    drawn = {name: column for name, column in _columns(report).items() if column[1]}
    for place, (title, colour) in enumerate(drawn.values()):
        text(left - 110 + 115 * place, 20, "start", f"● {title}", colour)
    for row, case in enumerate(cases):
        y = top + pitch * row
        text(left - 25, y + 4, "end", f"{case['op']} {_shape(case)}")
        for name, (_, colour) in reversed(drawn.items()):
            if time := case["results"].get(name, {}).get("microseconds"):
                at = left + doubling * math.log2(time / case["results"]["floor"]["microseconds"])
                fill = colour if case["results"][name]["passed"] else "none"
                parts.append(
                    f'<circle cx="{at:.0f}" cy="{y}" r="5" stroke="{colour}" fill="{fill}"/>'
                )
    size = f'width="{left + 6 * doubling + 30}" height="{bottom + 40}"'
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    )
    return "\n".join([head, *parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser("python3 -m benchmark.publish", description=__doc__)
    parser.add_argument("json", type=Path)
    parser.add_argument("--docs", type=Path, default=DOCS, metavar="DIR")
    arguments = parser.parse_args()
    report = json.loads(arguments.json.read_text())
    page = arguments.docs / "performance.md"
    text = re.sub(r"\| op \| shape \|.*\n(\|.*\n)+", table(report), page.read_text(), count=1)
    for file, contents in ((page, text), (page.with_suffix(".svg"), chart(report))):
        draft = file.with_name(f".{file.name}.tmp")
        draft.write_text(contents)
        draft.replace(file)


if __name__ == "__main__":
    main()
