"""The tables and the cactus plot for explaining.py's records: python benchmarks/explaining_tables.py RECORDS..."""

import json
import sys
from pathlib import Path
from statistics import fmean, geometric_mean, median

from protocol import LIBRARIES, NARROW

PEERS = ["Veritas", "HiGHS", "Z3"]


def table(header, lines):
    for cells in (header, ["---"] * len(header), *lines):
        print(f"| {' | '.join(map(str, cells))} |")
    print()


def ratio(records, written=False):
    both = [r for r in records if "prototype" in r]
    ours = [r["search"]["seconds"] + written * r["search"]["writing"] for r in both]
    return f"{geometric_mean(r['prototype']['seconds'] / s for r, s in zip(both, ours)):.3g}×" if both else "–"


def by_model(rows):
    radii, lines = sorted({r["radius"] for r in rows}), []
    for name, conditions in dict.fromkeys((r["model"], r["conditions"]) for r in rows):
        cells = [[r for r in rows if (r["model"], r["radius"]) == (name, radius)] for radius in radii]
        times = [c and f"{1e3 * fmean(r['search']['seconds'] for r in c):,.1f} ({ratio(c)})" for c in cells]
        lines.append([name, conditions, *(t or "–" for t in times)])
    print("G + E, mean ms a row (geometric mean of the prototype's time over ours)\n")
    table(["model", "conditions", *(f"r = {radius:g}" for radius in radii)], lines)


def by_group(rows):
    narrow = [r for r in rows if r["model"].split()[0] in NARROW]
    ames = [r for r in rows if r["model"].startswith("ames")]
    groups = {
        "narrow, r ≤ 2.5": [r for r in narrow if r["radius"] <= 2.5],
        "narrow, r ≥ 5": [r for r in narrow if r["radius"] >= 5],
        "ames, r ≤ 2.5": [r for r in ames if r["radius"] <= 2.5],
        **{f"ames {name}, r = 10": [r for r in ames if name in r["model"] and r["radius"] == 10] for name in LIBRARIES},
        "the extra models": [r for r in rows if r not in narrow and r not in ames],
    }  # fmt: skip
    speed, evidence = [], []
    for name, group in ((name, group) for name, group in groups.items() if group):
        ours, both = [r["search"] for r in group], [r for r in group if "prototype" in r]
        sizes = [f"{fmean(r[key] for r in ours):.1f}" for key in ("row_size", "direct_size", "size")]
        longer = f"{fmean(r['search']['size'] - r['prototype']['size'] for r in both):+.2f}" if both else "–"
        left = [sum(not (r["minimal"] and r["exact"]) for r in ours), sum(not r["prototype"]["finished"] for r in both)]
        left = " / ".join(map(str, left))
        reduction = f"{fmean(r['reduction'] for r in ours):.1%}"
        speed.append([name, len(group), ratio(group), ratio(group, True), " / ".join(sizes), longer, reduction, left])
        slower = [r["checking"] / (r["seconds"] + r["writing"]) for r in ours]
        kilobytes = [r["bytes"] / 1e3 for r in ours]
        evidence.append(
            [name, f"{median(slower):.1f}× / {max(slower):.1f}×", f"{median(kilobytes):,.0f} / {max(kilobytes):,.0f}"]
        )
    header = ["rows of", "count", "against the prototype", "with certificates", "literals: row / direct / ours"]
    table([*header, "ours less its", "reduction", "unfinished: ours / its"], speed)
    table(["rows of", "checking over finding and writing: median / worst", "kB: median / worst"], evidence)
    if long := [r["search"] for r in narrow if r["search"]["steps"] > 5000 and not r["search"]["tolled"]]:
        rate = sum(r["steps"] for r in long) / sum(r["checking"] for r in long)
        print(
            f"The checker replays {rate:,.0f} steps a second, over {len(long)} plain proofs of 5,000 steps or more.\n"
        )


def by_peer(questions):
    lines = []
    for peer in PEERS:
        if both := [q for q in questions if peer in q]:
            ratios = [q[peer]["seconds"] / q["search"]["seconds"] for q in both]
            done = [r for r, q in zip(ratios, both) if q[peer]["finished"]]
            least = f"{min(done):.3g}×" if done else "–"
            lines.append([peer, len(both), len(done), f"{geometric_mean(ratios):,.0f}×", least])
    print(
        f"E on G's boxes; the search finished {sum(q['search']['finished'] for q in questions)} of {len(questions)}\n"
    )
    table(["peer", "questions", "it finished", "its time over ours, at least", "least, where it finished"], lines)


def cactus(rows, questions, path):
    from matplotlib.figure import Figure

    both = [r for r in rows if "prototype" in r]
    common = [q for q in questions if all(peer in q for peer in PEERS)]
    whole = {
        "search": [r["search"]["seconds"] for r in both if r["search"]["minimal"] and r["search"]["exact"]],
        "prototype": [r["prototype"]["seconds"] for r in both if r["prototype"]["finished"]],
    }
    sides = {name: [q[name]["seconds"] for q in common if q[name]["finished"]] for name in ["search", *PEERS]}
    figure, colours = Figure(figsize=(10, 3.8), layout="constrained"), ["search", "prototype", *PEERS]
    panels = [(f"G + E, {len(both)} rows", whole), (f"E, {len(common)} questions that all can state", sides)]
    for axes, (title, series) in zip(figure.subplots(1, 2), panels):
        for name, seconds in series.items():
            axes.plot(range(1, len(seconds) + 1), sorted(seconds), label=name, color=f"C{colours.index(name)}")
        axes.set(title=title, xlabel="finished", ylabel="CPU seconds each", yscale="log")
        axes.grid(alpha=0.3)
        axes.legend()
    figure.savefig(path)


def report(records, plot):
    rows = [r for r in records if "search" in r]
    questions = [q for r in rows for q in r.get("evaluations", [])]
    by_model(rows)
    by_group(rows)
    by_peer(questions)
    for facts in (r["global"] for r in records if "global" in r):
        print("The maximum of the ames XGBoost model over all inputs:", facts)
    print(f"Peak memory, peers and checker included: {max(r['megabytes'] for r in rows):,.0f} MB. Plot: {plot}")
    cactus(rows, questions, plot)


if __name__ == "__main__":
    lines = [line for name in sys.argv[1:] for line in Path(name).read_text().splitlines()]
    report(list(map(json.loads, lines)), Path(sys.argv[1]).with_name("cactus.svg"))
