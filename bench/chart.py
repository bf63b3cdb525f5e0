"""Draws each rate that has a peer as bars."""

from itertools import groupby
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from results import Result, Role

COLOURS = {Role.PRODUCT: "#0b6bcb", Role.PEER: "#9aa4b1", Role.LIMIT: "#d9dee4"}


def draw(results: list[Result], path: Path) -> None:
    groups = [list(group) for _, group in groupby(results, lambda result: result.work)]
    groups = [group for group in groups if len(group) > 1 and group[0].unit]
    if not groups:
        return
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "binlogsync", "font.size": 9})
    heights = [len(group) + 1 for group in groups]
    figure = Figure(figsize=(8, 0.24 * sum(heights) + 0.2), layout="constrained")
    for axes, group in zip(figure.subplots(len(groups), squeeze=False, height_ratios=heights)[:, 0], groups):
        group.sort(key=lambda result: (result.role is Role.LIMIT, result.role is Role.PEER, -result.speed))
        names = [("limit: " if result.role is Role.LIMIT else "") + result.tool.replace("`", "") for result in group]
        bars = axes.barh(names, [result.speed for result in group], color=[COLOURS[result.role] for result in group])
        axes.bar_label(bars, [f"{result.speed / 1000:,.0f}k" for result in group], padding=3)
        axes.set_title(f"{group[0].work.replace('`', '')}, {group[0].unit}/s", loc="left", fontsize=9, fontweight="bold")
        axes.set(xticks=[], xmargin=0.1)
        axes.invert_yaxis()
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})
