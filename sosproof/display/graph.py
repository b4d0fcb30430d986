"""A proof's DAG as SVG. Each step stands to the right of its premises."""

from collections import defaultdict
from html import escape

from sosproof.core.kernel import Step
from sosproof.core.kernel.steps import premises
from sosproof.display.markup import HEADLINE, Html, element, fold
from sosproof.display.sentences import commas
from sosproof.display.walk import Walk

TALLEST = 10  # the rest of a column shares its last box, unless nothing is to be folded
GAP, DOWN, HEIGHT, LETTER = 32, 32, 24, 7  # pixels
NAME = 18  # characters of a step's name
LEGEND = {
    "given": "a hypothesis",
    "suppose": "supposed for a case or a lemma",
    "step": "derived",
    "claim": "a theorem",
    "several": "more steps, listed below",
}

Place = tuple[float, float]


def figure(walk: Walk, html: Html) -> str:
    """With its legend, and the lists of the steps that share a box."""
    columns = _columns(walk)
    tallest = min(TALLEST if html.folds else len(walk.shown), max(map(len, columns)))
    height, left = DOWN * (tallest + 1), 0
    exits: dict[int, Place] = {}  # by number, which steps that assume the same share
    paths, boxes, lists, roles = [], [], [], set()

    def sources(step: Step) -> list[Place]:
        numbers = (walk.numbers[premise] for premise in premises(step))
        return [exits[number] for number in numbers if number in exits]

    for depth, column in enumerate(columns):
        # Standing level with their premises keeps most edges from crossing.
        column.sort(key=lambda step: _mean([y for _, y in sources(step)]))
        groups = list(filter(None, [*([s] for s in column[: tallest - 1]), column[tallest - 1 :]]))
        width = LETTER * max(len(_caption(walk, html, group)) for group in groups) + 2 * LETTER
        for row, group in enumerate(groups):
            y, label = height / 2 + DOWN * (row - (len(groups) - 1) / 2), walk.label(group[0])
            role, target = walk.role(group[0]), html.anchors[label]
            if group[1:]:
                role, target = "several", f"{target}-and-more"
                links = html.sentence(commas([walk.label(step)] for step in group))
                summary = f"+{len(group)}: the other steps in column {depth + 1}"
                lists.append(fold(summary, links).replace("<details", f'<details id="{target}"', 1))
            starts = sorted({source for step in group for source in sources(step)})
            edges = "".join(_edge(start, (left, y)) for start in starts)
            box = _box(_caption(walk, html, group), (left, y), width)
            if not group[1:] and len(statement := walk.statement(group[0])) <= HEADLINE:
                box = element("title", escape(f"{label} {statement}")) + box
            paths.append(edges)
            boxes.append(f'<g class="{role}"><a href="#{target}">{box}</a></g>')
            exits |= {walk.numbers[step]: (left + width, y) for step in group}
            roles.add(role)
        left += width + GAP
    size = f'width="{left - GAP + 4}" height="{height}" viewBox="-2 0 {left - GAP + 4} {height}"'
    svg = f'<svg {size} role="group" aria-label="The graph of steps">{"".join(paths + boxes)}</svg>'
    keys = (f"{element('span', r, f'role {r}')} {text}" for r, text in LEGEND.items() if r in roles)
    legend = element("div", "".join(element("span", key) for key in keys), "legend")
    return element("div", svg, "graph") + legend + "".join(lists)


def _columns(walk: Walk) -> list[list[Step]]:
    """The steps that are shown, by the length of their longest chain of premises."""
    depth: dict[int, int] = {}
    for step in walk.steps:
        earlier = (depth[walk.numbers[premise]] for premise in premises(step))
        depth[walk.numbers[step]] = 1 + max(earlier, default=0)
    columns = defaultdict(list)
    for step in walk.shown:
        columns[depth[walk.numbers[step]]].append(step)
    return [columns[level] for level in sorted(columns)]


def _caption(walk: Walk, html: Html, group: list[Step]) -> str:
    if group[1:]:
        return f"+{len(group)}"
    name = walk.name(group[0])
    name = name[: NAME - 1] + "…" if html.folds and len(name) > NAME else name
    return f"{walk.label(group[0])} {name}".strip()


def _box(caption: str, place: Place, width: int) -> str:
    x, y = place
    return (
        f'<rect x="{x:g}" y="{y - HEIGHT / 2:g}" width="{width}" height="{HEIGHT}" rx="5"/>'
        f'<text x="{x + width / 2:g}" y="{y + 4:g}">{escape(caption)}</text>'
    )


def _edge(source: Place, target: Place) -> str:
    (a, b), (x, y) = source, target
    # One that skips a column bows, or it would seem to stop at the boxes on its way.
    bow = 0.8 * DOWN * (1 if b > y else -1) if x - a > GAP else 0
    pulls = f"{a + GAP / 2:g} {b + bow:g} {x - GAP / 2:g} {y + bow:g}"
    return f'<path d="M{a:g} {b:g}C{pulls} {x:g} {y:g}"/>'


def _mean(values: list[float]) -> float:
    return sum(values) / (len(values) or 1)
