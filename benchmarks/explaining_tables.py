"""The tables and the plot for the records of explaining.py: python benchmarks/explaining_tables.py RECORDS...

What is printed under a heading goes, as it is, under the same heading of docs/performance.md.
"""

import sys
from pathlib import Path
from statistics import fmean, geometric_mean, median

from explaining_records import PEERS, MaximumRecord, RowRecord, from_line
from protocol import EXTRAS, LIBRARIES, NARROW, print_header, print_line

LONG_PROOF = 5000  # steps; in a shorter proof, the time to replay them is lost in the time to read the file
SLOW_CHECK = 20  # times as long as finding and writing the certificate


def heading(title):
    print(f"\n### {title}\n")


def groups(rows):
    """The rows under each name that the tables use, without the names that have none."""
    narrow = [row for row in rows if row.table in NARROW]
    named = {
        "narrow, r ≤ 2.5": [row for row in narrow if row.radius <= 2.5],
        "narrow, r ≥ 5": [row for row in narrow if row.radius >= 5],
        "ames, r ≤ 2.5": [row for row in rows if row.table == "ames" and row.radius <= 2.5],
        "ames, r = 5": [row for row in rows if row.table == "ames" and row.radius == 5],
    }
    for library in LIBRARIES:
        named[f"ames {library}, r = 10"] = [row for row in rows if row.model == f"ames {library}" and row.radius == 10]
    named["the extra models"] = [row for row in rows if row.table in EXTRAS]
    return {name: group for name, group in named.items() if group}


def print_by_model(rows, figure):
    """A line per model and a column per radius. `figure` gives the text for the rows of one cell."""
    radii = sorted({row.radius for row in rows})
    print_header("model", "distinct splits", *(f"r = {radius:g}" for radius in radii))
    for model, conditions in {row.model: row.conditions for row in rows}.items():
        cells = [[row for row in rows if row.model == model and row.radius == radius] for radius in radii]
        print_line(model, conditions, *(figure(cell) if cell else "–" for cell in cells))


def print_times(rows):
    heading("Time for one row")
    print_by_model(rows, lambda cell: f"{1e3 * fmean(row.search.seconds for row in cell):,.1f}")
    slowest = max(rows, key=lambda row: row.search.seconds)
    print(f"\nThe slowest row, of {slowest.model} at r = {slowest.radius:g}, takes {slowest.search.seconds:.2g} s.")


def print_lengths(rows):
    heading("Length of the explanations")
    print_header("rows of", "count", "conditions: row / paths / explanation", "interval unused", "unfinished")
    for name, group in groups(rows).items():
        found = [row.search for row in group]
        of_row = fmean(one.row_size for one in found)
        of_paths = fmean(one.direct_size for one in found)
        of_explanation = fmean(one.size for one in found)
        unused = fmean(one.reduction for one in found)
        unfinished = sum(not one.finished for one in found)
        lengths = f"{of_row:.1f} / {of_paths:.1f} / {of_explanation:.1f}"
        print_line(name, len(found), lengths, f"{unused:.1%}", unfinished)


def questions_of(rows):
    return [question for row in rows for question in row.evaluations]


def leads(peer, questions):
    """The peer's time over ours, on each of the questions that it can state."""
    return [question[peer].seconds / question["search"].seconds for question in questions if peer in question]


def print_peers(rows):
    heading("Beside other solvers")
    questions = questions_of(rows)
    print_header("peer", "questions", "it finished", "its time over ours, at least", "least, where it finished")
    for peer in PEERS:
        stated = [question for question in questions if peer in question]
        finished = [question for question in stated if question[peer].finished]
        if stated:
            least = f"{min(leads(peer, finished)):.3g}×" if finished else "–"
            print_line(peer, len(stated), len(finished), f"{geometric_mean(leads(peer, stated)):,.0f}×", least)
    finished = sum(question["search"].finished for question in questions)
    print(f"\n- treeproof finishes {finished} of the {len(questions)} questions.")
    radii = sorted({row.radius for row in rows if row.evaluations})
    by_radius = {radius: questions_of(row for row in rows if row.radius == radius) for radius in radii}
    over_veritas = [
        f"{geometric_mean(leads('Veritas', asked)):.0f}× at r = {radius:g}"
        for radius, asked in by_radius.items()
        if leads("Veritas", asked)
    ]
    if over_veritas:
        print(f"- Its lead over Veritas is at least {', '.join(over_veritas)}.")
    typical = median(question["search"].seconds for question in by_radius[radii[0]])
    print(f"- At r = {radii[0]:g} its median time is {1e3 * typical:.2f} ms.")


def checking_ratio(explained):
    return explained.checking / (explained.seconds + explained.writing)


def print_certificates(rows, maxima):
    heading("Certificates and memory")
    print_header("rows of", "with writing", "checking: median / worst", "kB: median / worst")
    for name, group in groups(rows).items():
        found = [row.search for row in group]
        with_writing = geometric_mean((one.seconds + one.writing) / one.seconds for one in found)
        ratios = [checking_ratio(one) for one in found]
        kilobytes = [one.bytes / 1e3 for one in found]
        checking = f"{median(ratios):.1f}× / {max(ratios):.1f}×"
        print_line(name, f"{with_writing:.2f}×", checking, f"{median(kilobytes):,.0f} / {max(kilobytes):,.0f}")
    print()
    print_checker_speed([row.search for row in rows if row.table in NARROW])
    for record in maxima:
        quality = "exact" if record.exact else "only enclosed"
        print(f"- The maximum of ames xgboost over all inputs is {quality} after {record.seconds:.1f} s.", end=" ")
        print(f"Its {record.bytes / 1e6:.0f} MB certificate checks in {record.checking:.0f} s.")
    print(f"- The process, with the peers and the checker, peaks at {max(row.megabytes for row in rows):,.0f} MB.")


def print_checker_speed(narrow):
    if not narrow:
        return
    slow = [one.checking for one in narrow if checking_ratio(one) > SLOW_CHECK]
    line = f"- On the narrow tables, checking is within {SLOW_CHECK}× for {len(narrow) - len(slow)} of {len(narrow)}."
    if slow:
        line += f" The others take at most {max(slow):.2g} s."
    print(line)
    long = [one for one in narrow if one.steps > LONG_PROOF and not one.tolled]
    if long:
        rate = sum(one.steps for one in long) / sum(one.checking for one in long)
        print(f"- The checker replays long proofs of plain steps at {round(rate, -3):,.0f} steps a second.")


def print_baseline(rows):
    """The comparison that `--baseline` adds, which is not for the manual."""

    def lead(group):
        return f"{geometric_mean(row.baseline.seconds / row.search.seconds for row in group):.3g}×"

    heading("Not for the manual: the baseline's time over ours")
    print_by_model(rows, lead)
    print()
    print_header("rows of", "its time over ours", "with our certificates", "our literals less its", "it left open")
    for name, group in groups(rows).items():
        with_writing = geometric_mean(row.baseline.seconds / (row.search.seconds + row.search.writing) for row in group)
        longer = fmean(row.search.size - row.baseline.size for row in group)
        unfinished = sum(not row.baseline.finished for row in group)
        print_line(name, lead(group), f"{with_writing:.3g}×", f"{longer:+.2f}", unfinished)


def plot_cactus(questions, path):
    """Each solver's times in rising order, on the questions that every peer can state."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.ticker import NullLocator, StrMethodFormatter

    # Text stays text, in the reader's own font; with a fixed salt and no date, equal records give an equal file.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "cactus", "font.sans-serif": ["DejaVu Sans"]}):
        figure = Figure(figsize=(6.4, 3.6), layout="constrained")
        axes = figure.subplots()
        for solver in ["search", *PEERS]:
            times = sorted(1e3 * question[solver].seconds for question in questions if question[solver].finished)
            axes.plot(range(1, len(times) + 1), times, label="treeproof" if solver == "search" else solver)
        axes.set(title=f"{len(questions)} questions that every solver can state", yscale="log")
        axes.set(xlabel="questions finished, quickest first", ylabel="CPU milliseconds each")
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.yaxis.set_minor_locator(NullLocator())
        axes.grid(alpha=0.3)
        figure.legend(loc="outside right center", frameon=False)
        figure.savefig(path, format="svg", metadata={"Date": None, "Creator": None})


def report(records, plot):
    rows = [record for record in records if isinstance(record, RowRecord)]
    questions = questions_of(rows)
    print_times(rows)
    print_lengths(rows)
    if questions:
        print_peers(rows)
    print_certificates(rows, [record for record in records if isinstance(record, MaximumRecord)])
    compared = [row for row in rows if row.baseline]
    if compared:
        print_baseline(compared)
    common = [question for question in questions if all(peer in question for peer in PEERS)]
    if common:
        plot_cactus(common, plot)
        print(f"the plot is {plot}", file=sys.stderr)


if __name__ == "__main__":
    files = [Path(name) for name in sys.argv[1:]]
    if not files:
        sys.exit(__doc__)
    lines = [line for file in files for line in file.read_text().splitlines()]
    report([from_line(line) for line in lines], files[0].with_name("cactus.svg"))
