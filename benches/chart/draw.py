"""Draws docs/speed.svg from the first table of docs/benchmarks.md."""

from html import escape
from pathlib import Path

DOCS = Path(__file__).resolve().parents[2] / "docs"
WIDTH, ROW, LEFT, TOP = 760, 30, 400, 40
# Pixels for a ratio of one, and the ratio at which a bar is cut off.
UNIT, LONGEST = 30, 10


def ratios() -> list[tuple[str, str, str]]:
    """The job, the peer and the ratio of each row."""
    table = next(block for block in (DOCS / "benchmarks.md").read_text("utf-8").split("\n\n") if block.startswith("|"))
    rows = [[cell.strip(" *") for cell in line.split("|")[1:4]] for line in table.splitlines()[2:]]
    return [(job, peer, ratio) for job, peer, ratio in rows]


def bar(index: int, job: str, peer: str, ratio: str) -> str:
    top, length = TOP + ROW * index, round(UNIT * min(float(ratio), LONGEST))
    cut = f'<path d="M{LEFT + length - 24} {top + 22}l8-24" stroke="#fff" stroke-width="5"/>'
    return (
        f'<text x="{LEFT - 10}" y="{top + 15}" text-anchor="end">{escape(job)}'
        f'<tspan fill="#667">&#160;· {escape(peer)}</tspan></text>'
        f'<rect x="{LEFT}" y="{top}" width="{length}" height="20" fill="#1b7f79"/>'
        f"{cut if float(ratio) > LONGEST else ''}"
        f'<text x="{LEFT + length + 6}" y="{top + 15}" font-weight="bold">{escape(ratio)}</text>'
    )


def main() -> None:
    rows = ratios()
    bottom = TOP + ROW * len(rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 24}" '
        'font-family="sans-serif" font-size="13" fill="#123">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        f'<text x="{LEFT}" y="24" font-weight="bold">Times as fast as the peer</text>',
        *(bar(index, *row) for index, row in enumerate(rows)),
        f'<path d="M{LEFT + UNIT} {TOP - 6}V{bottom}" stroke="#123" stroke-dasharray="3"/>',
        f'<text x="{LEFT + UNIT}" y="{bottom + 14}" text-anchor="middle" fill="#667">the peer</text>',
        "</svg>\n",
    ]
    (DOCS / "speed.svg").write_text("\n".join(parts), "utf-8")


if __name__ == "__main__":
    main()
