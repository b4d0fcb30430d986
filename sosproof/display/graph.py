"""A proof's DAG as SVG. Each step stands to the right of its premises."""

from collections import defaultdict
from html import escape

from sosproof.core.kernel import Step
from sosproof.core.kernel.steps import premises
from sosproof.display.walk import Walk

TALLEST = 10  # the rest of a column shares its last box
ACROSS, DOWN, WIDTH, HEIGHT = 84, 30, 48, 20

Place = tuple[float, float]


def svg(walk: Walk) -> str:
    columns = _columns(walk)
    height = DOWN * min(TALLEST, max(map(len, columns))) + DOWN
    places: dict[int, Place] = {}  # by number, which steps that assume the same share
    boxes = []

    def sources(step: Step) -> list[Place]:
        numbers = (walk.numbers[premise] for premise in premises(step))
        return [places[number] for number in numbers if number in places]

    for depth, column in enumerate(columns):
        # Standing level with their premises keeps most edges from crossing.
        column.sort(key=lambda step: _mean([y for _, y in sources(step)]))
        groups = [[step] for step in column[: TALLEST - 1]] + [column[TALLEST - 1 :]]
        groups = [group for group in groups if group]
        for row, group in enumerate(groups):
            place = depth * ACROSS + WIDTH / 2, height / 2 + DOWN * (row - (len(groups) - 1) / 2)
            starts = {source for step in group for source in sources(step)}
            boxes.append(_box(walk, group, place, sorted(starts)))
            places |= {walk.numbers[step]: place for step in group}
    size = f'width="{(len(columns) - 1) * ACROSS + WIDTH}" height="{height}"'
    # Drawn last to first, so that edges pass behind boxes.
    return f'<svg {size} role="img" aria-label="The graph of steps">{"".join(boxes[::-1])}</svg>'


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


def _box(walk: Walk, group: list[Step], place: Place, sources: list[Place]) -> str:
    (x, y), first = place, group[0]
    if len(group) > 1:
        text, title = f"+{len(group)}", "".join(walk.labels(group))
    else:
        text, title = walk.label(first), walk.statement(first)
    return (
        f'<g class="{walk.role(first)}" data-goto="{walk.label(first)}">'
        f"<title>{escape(title)}</title>{''.join(_edge(source, place) for source in sources)}"
        f'<rect x="{x - WIDTH / 2:g}" y="{y - HEIGHT / 2:g}" width="{WIDTH}" height="{HEIGHT}" '
        f'rx="5"/><text x="{x:g}" y="{y + 4:g}">{text}</text></g>'
    )


def _edge(source: Place, target: Place) -> str:
    (a, b), (x, y) = source, target
    # One that skips a column bows, or it would seem to stop at the boxes on its way.
    bow = 0.8 * DOWN * (1 if b > y else -1) if x - a > ACROSS else 0
    a, x, pull = a + WIDTH / 2, x - WIDTH / 2, (ACROSS - WIDTH) / 2
    return f'<path d="M{a:g} {b:g}C{a + pull:g} {b + bow:g} {x - pull:g} {y + bow:g} {x:g} {y:g}"/>'


def _mean(values: list[float]) -> float:
    return sum(values) / (len(values) or 1)
