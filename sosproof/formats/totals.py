"""Rows that sum up the others, as spreadsheets and reports add them."""

import math
import re
from collections import Counter

from sosproof.core.tables.cells import Row, number

TOTAL = r"(sub-?)?totals?|sum|totale|totaal|totalt|summe|summa|suma|somme|gesamt\w*|insgesamt|итого"
STATISTIC = (
    r"all|overall|mean|average|avg|median|min(imum)?|max(imum)?|count|variance|"
    r"std?\.? ?(dev)?|standard deviation|mittelwert|durchschnitt|moyenne|promedio|合计|合計|Σ"
)
QUALIFIER = r"grand|overall|column|weighted|général|general|all"
# "Grand total:" or "Mean (n = 40)", but not "Total Recall".
SUMMARY = re.compile(
    rf"\W*(({QUALIFIER}) )?({TOTAL}|{STATISTIC})( ({QUALIFIER}))?( \(.*\))?\W*", re.IGNORECASE
)
MENTION = re.compile(rf"\b({TOTAL})\b", re.IGNORECASE)


def summary_lines(body: list[Row], columns: list[int]) -> set[int]:
    """The lines that are no samples. Labels are the cells outside the chosen `columns`.

    At the foot of the table a label is enough, unless it is a category that other rows have too.
    Elsewhere the label must mention a total, and the numbers must add up.
    """
    others = sorted(set(range(len(body[0].cells))) - set(columns))
    if not others:
        return set()
    counts = Counter(row.cells[j] for row in body for j in others)
    totals = {label for label in counts if MENTION.search(label)}
    lines: set[int] = set()
    for row in reversed(body[1:]):
        labels = [row.cells[j] for j in others if SUMMARY.fullmatch(row.cells[j])]
        if not any(counts[label] == 1 for label in labels):
            break
        lines.add(row.line)
    # A last row that lacks the labels of the others may be a total too.
    unlabelled = not any(body[-1].cells[j] for j in others) and counts[""] == len(others)
    if not totals and not unlabelled:
        return lines
    marked = {row.line for row in body if any(row.cells[j] in totals for j in others)}
    if unlabelled and len(body) > 3:
        marked.add(body[-1].line)
    return lines | _adding_up([row for row in body if row.line not in lines], marked, columns[0])


def _adding_up(body: list[Row], marked: set[int], column: int) -> set[int]:
    """The marked lines that hold the sum of their group, or of all the unmarked ones."""
    values = {row.line: number(row.cells[column]) for row in body}
    whole = sum(value for line, value in values.items() if line not in marked)
    lines, group = set(), 0.0
    for line, value in values.items():
        if line not in marked:
            group += value
            continue
        # Sums are often taken before the cells are rounded for show.
        if value and any(math.isclose(value, total, rel_tol=1e-3) for total in (group, whole)):
            lines.add(line)
        group = 0.0
    return lines
