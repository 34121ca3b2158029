"""The scoreboard in Markdown. A *line* is one question: its outcomes, by contender."""

from collections import Counter, defaultdict
from statistics import fmean, geometric_mean, median

from protocol import print_header, print_line

from board.records import BASELINE, CONTENDERS, OURS, PEERS

HARD = 1  # a rival takes more than so many seconds
ABSENT = "–"
VOTE_MEANS = {"spambase": 228, "sonar": 32, "texture": 32}  # published seconds for a minimum explanation
SUITE, GROUP, MODEL, DETAIL = range(4)  # the parts of a question's name


def number(value):
    """Three digits, and no exponent."""
    return f"{float(f'{value:.3g}'):,.10f}".rstrip("0").rstrip(".")


def time_of(outcome):
    if outcome is None:
        return ABSENT
    return number(outcome.charged) if outcome.finished else f"> {number(outcome.charged)}"


def mean_time(outcomes, scale=1):
    if not outcomes:
        return ABSENT
    mean = number(scale * fmean(outcome.charged for outcome in outcomes))
    return mean if all(outcome.finished for outcome in outcomes) else f"> {mean}"


def worst_time(outcomes):
    return time_of(max(outcomes, key=lambda outcome: outcome.charged, default=None))


def left_open(outcomes):
    return f"{sum(not outcome.finished for outcome in outcomes):,} of {len(outcomes):,}" if outcomes else ABSENT


def of(contender, lines):
    return [line[contender] for line in lines if contender in line]


def name_of(line):
    return next(iter(line.values())).question.split("/")


def under(prefix, lines):
    parts = prefix.split("/")
    return [line for line in lines if name_of(line)[: len(parts)] == parts]


def split_by(part, lines):
    groups = defaultdict(list)
    for line in lines:
        groups[name_of(line)[part]].append(line)
    return groups


def duels(rival, lines):
    """Our outcome and the rival's, for each question that at least one of the two finished."""
    both = [(line[OURS], line[rival]) for line in lines if OURS in line and rival in line]
    return [(ours, theirs) for ours, theirs in both if ours.finished or theirs.finished]


def lead(pairs):
    """The geometric mean of the rival's time over ours, marked by the way in which unfinished questions bend it."""
    if not pairs:
        return ABSENT
    ratio = geometric_mean(theirs.charged / ours.charged for ours, theirs in pairs)
    is_too_low = not all(theirs.finished for _, theirs in pairs)
    is_too_high = not all(ours.finished for ours, _ in pairs)
    mark = {(False, False): "", (True, False): "≥ ", (False, True): "≤ ", (True, True): "≈ "}[is_too_low, is_too_high]
    return f"{mark}{number(ratio)}× on {len(pairs):,}"


def leads(rival, lines):
    """Our lead on the questions that are hard for the rival, and on the rest."""
    pairs = duels(rival, lines)
    hard = [(ours, theirs) for ours, theirs in pairs if theirs.charged > HARD]
    rest = [(ours, theirs) for ours, theirs in pairs if theirs.charged <= HARD]
    return lead(hard), lead(rest)


def table(title, titles, rows):
    if rows:
        print(f"\n### {title}\n")
        print_header(*titles)
        for row in rows:
            print_line(*row)


def groups_of(lines):
    """The lines of each group, such as `xreason/minimum`, but for the commands."""
    return {
        f"{suite}/{group}": members
        for suite, of_suite in split_by(SUITE, lines).items()
        for group, members in split_by(GROUP, of_suite).items()
        if suite != "command"
    }


def print_beside_baseline(lines):
    def checking(outcomes):
        ratios = [outcome.facts["checking"] / outcome.seconds for outcome in outcomes]
        return f"{number(median(ratios))}×" if ratios else ABSENT

    groups = groups_of(lines)
    if len(groups) > 1:
        groups["**all**"] = [line for members in groups.values() for line in members]
    rows = []
    for name, members in groups.items():
        ours, theirs = of(OURS, members), of(BASELINE, members)
        rows.append([name, *leads(BASELINE, members), left_open(ours), left_open(theirs), checking(ours)])
    titles = ["questions", "lead, where it takes over 1 s", "lead on the rest", "open: ours", "open: baseline"]
    table("Beside the baseline", [*titles, "checking over answering, median"], rows)


def print_beside_peers(lines):
    groups = groups_of(lines)
    ranges = [line for name, members in groups.items() if name.endswith("/range") for line in members]
    rows = []
    for name, members in {"ranges": ranges, "largest effects": groups.get("sensitivity/effect", [])}.items():
        for peer in PEERS:
            if asked := [line for line in members if peer in line]:
                rows.append([name, peer, *leads(peer, asked), left_open(of(OURS, asked)), left_open(of(peer, asked))])
    titles = ["questions", "peer", "lead, where it takes over 1 s", "lead on the rest", "open: ours", "open: peer"]
    table("Beside the peers", titles, rows)


def by_model_and_in_all(lines):
    models = split_by(MODEL, lines)
    return models | {"**all**": lines} if len(models) > 1 else models


def print_xreason(lines):
    rows = []
    for name, members in by_model_and_in_all(under("xreason/minimal", lines)).items():
        ours, theirs = of(OURS, members), of(BASELINE, members)
        published = fmean(next(iter(line.values())).facts["published"] for line in members)
        rows.append([name, f"{len(members):,}", mean_time(ours), mean_time(theirs), number(published)])
    titles = ["model", "rows", "ours", "baseline", "XReason, on another machine"]
    table("XReason: mean seconds for a minimal explanation", titles, rows)

    rows = []
    for name, members in by_model_and_in_all(under("xreason/minimum", lines)).items():
        cells = [show(of(who, members)) for who in (OURS, BASELINE) for show in (mean_time, worst_time, left_open)]
        rows.append([name, *cells, VOTE_MEANS.get(name, ABSENT)])
    titles = ["model", "ours: mean", "worst", "open", "baseline: mean", "worst", "open"]
    table("XReason: seconds for a minimum explanation", [*titles, "VoTE's mean, on another machine"], rows)


def print_sensitivity(lines):
    def known(line):
        """Each value or, if it is open, the bounds on it."""
        values = line[OURS].values if OURS in line else []
        return ", ".join(f"{low:.6g}" if low == high else f"{low:.4g} to {high:.4g}" for low, high in values) or ABSENT

    def time_with_maximum(outcome):
        if outcome is None or "maximum seconds" not in outcome.facts:
            return time_of(outcome)
        return f"{time_of(outcome)} ({number(outcome.facts['maximum seconds'])})"

    for group, title in (
        ("range", "the range, and in brackets for the maximum alone"),
        ("effect", "the largest effect of the most used feature"),
    ):
        rows = [
            [name_of(line)[MODEL], known(line), *(time_with_maximum(line.get(who)) for who in CONTENDERS)]
            for line in under(f"sensitivity/{group}", lines)
        ]
        table(f"Sensitivity: seconds for {title}", ["model", "in score", *CONTENDERS], rows)

    rows = []
    for name, members in by_model_and_in_all(under("sensitivity/cutoffs", lines)).items():
        ours = of(OURS, members)
        statuses = Counter(outcome.facts.get("status") for outcome in ours)
        slow = sum(outcome.charged > HARD for outcome in ours)
        rows.append([name, statuses["proven"], statuses["refuted"], left_open(ours), slow, worst_time(ours)])
    titles = ["model", "proven", "refuted", "open", "over 1 s", "worst seconds"]
    table("Sensitivity: every used feature, at both pairs of cut-offs", titles, rows)
    if rows:
        print("\nOn another machine, Ensense took at least a second on 1,103 of its own 1,290 binary instances.")


def print_protocol(lines):
    lines = [line for line in under("protocol/explain", lines) if OURS in line]
    radii = sorted(split_by(DETAIL, lines), key=float)
    rows = []
    for name, members in split_by(MODEL, lines).items():
        at = split_by(DETAIL, members)
        times = [mean_time(of(OURS, at[radius]), scale=1000) for radius in radii]
        rows.append([name, members[0][OURS].facts["splits"], len(members), *times])
    titles = ["model", "distinct splits", "questions", *(f"r = {radius}" for radius in radii)]
    table("The paper's protocol: mean milliseconds for an explanation and its range", titles, rows)

    rows = []
    for radius in radii:
        ours = [outcome for outcome in of(OURS, split_by(DETAIL, lines)[radius]) if "size" in outcome.facts]
        if ours:
            sizes = [f"{fmean(each.facts[key] for each in ours):.1f}" for key in ("row size", "paths size", "size")]
            unused = fmean(each.facts["reduction"] for each in ours)
            kilobytes = [each.facts["bytes"] / 1000 for each in ours]
            certificate = f"{number(median(kilobytes))} / {number(max(kilobytes))}"
            rows.append([radius, " / ".join(sizes), f"{unused:.1%}", certificate, left_open(ours)])
    titles = ["r", "conditions: row / paths / explanation", "interval unused", "kB: median / worst", "open"]
    table("The paper's protocol: lengths", titles, rows)


def print_large(lines):
    def cells(outcomes):
        not_minimal = sum(not outcome.facts.get("minimal") for outcome in outcomes)
        return [mean_time(outcomes), worst_time(outcomes), f"{not_minimal} of {len(outcomes)}" if outcomes else ABSENT]

    rows = [
        [name, *cells(of(OURS, members)), *cells(of(BASELINE, members))]
        for name, members in split_by(MODEL, under("large", lines)).items()
    ]
    titles = ["model", "ours: mean", "worst", "not minimal", "baseline: mean", "worst", "not minimal"]
    table("Large models: seconds to explain a decision", titles, rows)


def print_commands(lines):
    def cold_cells(outcome):
        return [number(outcome.seconds), number(outcome.facts["warm"])] if outcome else [ABSENT, ABSENT]

    rows = []
    for line in under("command/cold", lines):
        share = f"{line[OURS].seconds / line[BASELINE].seconds:.0%}" if len(line) == 2 else ABSENT
        rows.append([name_of(line)[MODEL], *cold_cells(line.get(OURS)), *cold_cells(line.get(BASELINE)), share])
    titles = ["case", "ours: first", "second", "baseline: first", "second", "our first over its"]
    table("A first run, with an empty cache: seconds", titles, rows)

    rows = []
    for line in under("command/cores", lines):
        ours = line[OURS]
        two = ours.facts["two cores"]
        gain = [f"{ours.seconds / two:.2f}×", "identical"] if ours.finished else [ABSENT, "open"]
        rows.append([name_of(line)[MODEL], number(ours.seconds), number(two), *gain, number(ours.facts["verify"])])
    titles = ["range of", "one core", "two cores", "gain", "certificates", "verify, on all cores"]
    table("One hard question on two cores: seconds", titles, rows)

    rows = []
    for line in under("command/verify", lines):
        ours = line[OURS]
        times = [ours.seconds, ours.facts["verify"], ours.facts["verify alone"]]
        rows.append([name_of(line)[MODEL], *map(number, times), f"{ours.facts['verify'] / ours.seconds:.0%}"])
    titles = ["case", "run", "verify", "verify on one core", "verify over run"]
    table("Verifying, beside the run that it checks: seconds", titles, rows)


def print_all(lines):
    lines = sorted(lines, key=name_of)
    print_beside_baseline(lines)
    print_beside_peers(lines)
    print_xreason(lines)
    print_sensitivity(lines)
    print_protocol(lines)
    print_large(lines)
    print_commands(lines)
