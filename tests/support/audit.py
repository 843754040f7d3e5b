"""An output checker's view of a release. It reads the exported files, and shares no code with the rules."""

import csv
import json
import re
from collections import defaultdict
from itertools import combinations, product

import numpy as np
from scipy import stats
from scipy.special import gammaln

from support.bounding import CountSystem

WITHHELD = "withheld"
_DATE_OR_PATH = r"\b\d{4}-\d\d-\d\d\b|\b\d\d/\d\d/\d{4}\b|\b[A-Za-z]:\\|/(?:tmp|home|Users)/"
_BANDS = {"<0.001": (0, 0.001), "<0.01": (0.001, 0.01), "<0.05": (0.01, 0.05), ">=0.05": (0.05, np.inf)}
_LOG_FACTORIALS = gammaln(np.arange(1, 100_000))
_COHORT = ("n_patients", "all", "all", "all")
# By table: a figure, and the count and denominator that it is 100 times the quotient of.
_QUOTIENTS = {
    "prevalence": [("percent", "n_patients", "n_population")],
    "baseline_characteristics": [("percent", "n_patients", "n_population")],
    "trajectories": [("mortality_percent", "n_deaths", "n_patients")],
    "clusters": [("deaths_percent", "n_deaths", "n_unique_patients"), ("mortality_rate", "n_deaths", "person_years")],
    "cluster_survival_rates": [("mortality_rate", "n_deaths", "person_years")],
}
_QUANTILE_COUNTS = {
    "condition_pairs": {"_gap_": "n_both", "_a_first": "n_a_first", "_b_first": "n_b_first"},
    "transitions": {"": "n_events"},
    "trajectories": {"": "n_patients"},
    "baseline_characteristics": {"": "n_population"},
}


def read_table(directory, name):
    paths = [*directory.glob(f"{name}.csv"), *sorted(directory.glob(f"{name}_part_*.csv"))]
    return [row for path in paths for row in _read_rows(path)]


def _read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def is_shown(*texts):
    return all(text not in (None, "", WITHHELD) for text in texts)


def find_identifiers(directory, secrets=()):
    """Return the secrets, dates and paths that any file holds, or has in its name."""
    words = (rf"(?<![a-z\d]){re.escape(secret)}(?![a-z\d])" for secret in secrets)
    pattern = re.compile("|".join([_DATE_OR_PATH, *words]), re.IGNORECASE)
    matches = []
    for path in (path for path in directory.rglob("*") if path.is_file()):
        text = "" if path.suffix == ".png" else path.read_text(encoding="utf-8")
        matches += [(path.name, match) for match in pattern.findall(f"{path.name} {text}")]
    return matches


def audit_release(directory, test_counts):
    """Yield the disclosures, each a tuple that starts with its kind.

    `test_counts` holds the number of tests by table and stratum. It is not released, but a reader might guess it.
    """
    audit = _Audit(directory, test_counts)
    audit.check_cells()
    audit.read_cohort()
    audit.read_prevalence()
    audit.read_baseline()
    audit.read_pairs()
    audit.read_transitions()
    audit.read_trajectories()
    audit.read_clusters()
    yield from audit.findings
    yield from (("small difference", *keys) for keys in audit.counts.list_small_differences())
    if determined := audit.counts.find_determined_count():
        yield "determined", *determined


def _compute_fisher_p(with_a, with_b, total):
    """Return p (NaN if impossible) and the sign of the association, by margins (rows) and `n_both` (columns)."""
    with_a, with_b, total = (np.array(margin)[:, None] for margin in (with_a, with_b, total))
    both = np.arange(min(with_a.max(), with_b.max()) + 1)
    cells = np.array(np.broadcast_arrays(both, with_a - both, with_b - both, total - with_a - with_b + both))
    is_possible = (cells >= 0).all(axis=0)
    log_weights = np.where(is_possible, -_LOG_FACTORIALS[np.abs(cells)].sum(axis=0), -np.inf)
    weights = np.exp(log_weights - log_weights.max(axis=1, keepdims=True))
    p_values = np.empty_like(weights)
    for index, row in enumerate(weights):
        ordered = np.sort(row)
        p_values[index] = ordered.cumsum()[np.searchsorted(ordered, row * (1 + 1e-7), "right") - 1] / row.sum()
    return np.where(is_possible, p_values, np.nan), np.sign(both * total - with_a * with_b)


def _is_in_band(p_values, band):
    return (p_values >= _BANDS[band][0]) & (p_values < _BANDS[band][1])


class _Audit:
    """Restates each table as constraints. A count that two tables publish has one key."""

    def __init__(self, directory, test_counts):
        self.directory, self.test_counts, self.findings = directory, test_counts, []
        self.facts = facts = {row["name"]: json.loads(row["value"]) for row in self.read("provenance")}
        is_summed = facts["release_preset"] == "opensafely"
        self.counts = CountSystem(facts["release_threshold"], facts["release_rounding"], is_summed)
        self.is_incidence = facts["method"] == "incidence"
        # The adjusted test and the false discovery rate depend on counts that are not released.
        self.can_repeat_tests = (facts["association_test"], facts["correction"]) == ("crude", "bonferroni")
        self.is_by_sex = "sex" in facts["stratify_by"]
        self.has_fixed_strata = set(facts["stratify_by"]) <= {"sex", "age"}
        self.strata = [row["stratum"] for row in self.read("stratum_summary")]

    def read(self, name):
        return read_table(self.directory, name)

    def add_cell(self, text, *key):
        if text == WITHHELD:
            self.counts.withheld.add(key)
        return self.counts.add_count(key, int(text) if is_shown(text) else None)

    def add_share(self, whole, part):
        """The note says that a released count leaves at least the threshold of its whole."""
        remainder = self.counts.add_subsets(whole, part)
        if self.counts.published.get(part, np.inf) < self.counts.published.get(whole, 0):
            self.counts.add_bounds([remainder], self.counts.threshold)

    def add_strata_sum(self, total, parts):
        self.counts.add_sum(total, parts + ([] if self.has_fixed_strata else [("unnamed strata", total)]))

    def restrict(self, key, text, values):
        """A verdict or band leaves `key` with `values`. It must not narrow a released count."""
        if is_shown(text) and (remaining := set(values) & set(all_values := self.counts.get_range(int(text)))) != set(
            all_values
        ):
            self.findings.append(("narrowed", key, sorted(map(int, remaining))))
        elif len(values):
            self.counts.add_bounds([key], min(values), max(values))

    def check_cells(self):
        threshold, base = self.counts.threshold, self.facts["release_rounding"]
        for path in self.directory.glob("*.csv"):
            name, rows = path.stem.split("_part_")[0], _read_rows(path)
            for row, column in [(line, key) for line in rows for key in line if is_shown(line[key])]:
                text = row[column]
                if column.startswith("n_") and (int(text) < threshold or int(text) % base):
                    self.findings.append(("small or unrounded", name, column, text))
                if re.match(r"\s*([=@+]|-(?!\d))", text) or re.search(r"_p$|p_value$|^(min|max)_|_date$|code$", column):
                    self.findings.append(("forbidden", name, column, text))
                if multiple := 4 if "quartile" in column else 2 if "median" in column else 0:
                    [count] = (row[count] for word, count in _QUANTILE_COUNTS[name].items() if word in column)
                    if not is_shown(count) or self.counts.get_range(int(count))[0] < multiple * threshold:
                        self.findings.append(("quantile of few patients", name, column, count))
            for row, (figure, count, denominator) in product(rows, _QUOTIENTS.get(name, [])):
                if is_shown(row[figure]):
                    implied = round(float(row[figure]) * float(row[denominator]) / 100)
                    if str(implied) != row[count]:
                        self.findings.append(("figure gives count", name, figure, implied))

    def read_cohort(self):
        counts, remaining = self.counts, None
        for row in self.read("cohort_flow"):
            before, remaining = remaining, self.add_cell(row["n_remaining"], "remaining", row["step"])
            if before:
                excluded = [self.add_cell(row["n_excluded"], "excluded", row["step"])] if row["n_excluded"] else []
                counts.add_sum(before, [remaining, *excluded])
        counts.add_sum(remaining, [_COHORT])

        sums = defaultdict(list)
        for row in self.read("characteristics"):
            sex, trait, value = group = row["sex"], row["characteristic"], row["category"]
            measures = ("n_patients", "n_multimorbid", "n_physical_mental")
            cells = [self.add_cell(row[measure], measure, *group) for measure in measures]
            is_everyone = self.facts["min_condition_count"] >= 2
            counts.add_sum(cells[0], [cells[1]]) if is_everyone else self.add_share(*cells[:2])
            self.add_share(*cells[1:])
            for measure, cell in zip(measures, cells, strict=True):
                if sex != "all":
                    sums[(measure, "all", trait, value), "sex"].append(cell)
                if trait != "all":
                    sums[(measure, sex, "all", "all"), trait].append(cell)
            word = {"all": "", "age_group": value, "deprivation_quintile": f"deprivation_{value}"}.get(trait)
            is_split = trait == "all" or (trait.removesuffix("_group") in self.facts["stratify_by"] and word)
            if is_split and value != "all_ages" and (sex == "all" or self.is_by_sex):
                self.add_strata_sum(cells[0], [("size", name) for name in self.list_strata(sex) if word in name])
        for row in (row for row in self.read("condition_counts") if row["n_patients"]):
            sex, band = row["sex"], row["conditions"]
            cell = self.add_cell(row["n_patients"], "conditions", sex, band)
            sums[("n_patients", sex, "all", "all"), "conditions"].append(cell)
            if band not in ("0", "1"):
                sums[("n_multimorbid", sex, "all", "all"), "conditions"].append(cell)
            if sex != "all":
                sums[("conditions", "all", band), "sex"].append(cell)
        for (total, _), parts in sums.items():
            counts.add_sum(total, parts)
        for row in self.read("stratum_summary"):
            self.add_cell(row["n_patients"], "size", row["stratum"])

    def list_strata(self, sex):
        return [name for name in self.strata if sex == "all" or name.startswith(sex)]

    def get_size(self, population):
        is_sex = population in ("all", "male", "female") and population not in self.strata
        return ("n_patients", population, "all", "all") if is_sex else ("size", population)

    def read_prevalence(self):
        cells = defaultdict(dict)
        for row in (row for row in self.read("prevalence") if row["n_patients"]):
            population, condition = row["population"], row["condition"]
            keys = {
                measure: self.add_cell(row[measure], measure, "has", condition, population)
                for measure in ("n_patients", "n_with_earlier_record", "n_prevalent", "n_incident")
                if row.get(measure)
            }
            self.add_share(self.add_cell(row["n_population"], *self.get_size(population)), keys["n_patients"])
            self.counts.add_sum(
                keys["n_patients"], [keys[name] for name in ("n_prevalent", "n_incident") if name in keys]
            )
            for measure, key in keys.items():
                cells[measure, condition][population] = key
                if measure != "n_patients" and (measure != "n_incident" or "n_prevalent" in keys):
                    self.add_share(keys["n_patients"], key)
        for populations in cells.values():
            sexes = [sex for sex in ("male", "female") if sex in populations]
            add = self.counts.add_sum if self.is_by_sex else lambda total, parts: self.counts.add_subsets(total, *parts)
            add(populations["all"], [populations[sex] for sex in sexes])
            for sex in ["all", *(sexes if self.is_by_sex else [])]:
                self.add_strata_sum(
                    populations[sex], [populations[name] for name in self.list_strata(sex) if name in populations]
                )
        for row in self.read("comparison"):
            self.add_cell(row["n_cohort"], *_COHORT)
            self.add_cell(row["n_cohort_patients"], "n_patients", "has", row["condition"], "all")
            others = self.add_cell(row["n_comparison"], "comparison")
            self.add_share(others, self.add_cell(row["n_comparison_patients"], "comparison", row["condition"]))
            if self.facts["min_condition_count"]:
                self.counts.add_subsets(("excluded", "3"), others)

    def read_baseline(self):
        sums, strata_sums = defaultdict(list), defaultdict(list)
        for row in (row for row in self.read("baseline_characteristics") if row["n_patients"]):
            population, name, category = row["population"], row["characteristic"], row["category"]
            size = self.add_cell(row["n_population"], *self.get_size(population))
            key = (name, category, population)
            if name == "patients":
                continue
            if name.endswith("_condition"):
                key = (f"n_{name.split('_')[0]}", "has", category, population)
            elif population == "all" and name != "died":
                key = ("n_patients", category, "all", "all") if name == "sex" else ("n_patients", "all", name, category)
            cell = self.add_cell(row["n_patients"], *key)
            if name in ("sex", "ethnic_group", "deprivation_quintile"):
                sums[size, name].append(cell)
            else:
                self.add_share(size, cell)
            if population in ("all", *self.strata) and not name.endswith("_condition"):
                strata_sums[name, category].append(cell)
        for (size, _), parts in sums.items():
            self.counts.add_sum(size, parts)
        is_complete = {row["population"] for row in self.read("baseline_characteristics")} >= set(self.strata)
        for total, *parts in strata_sums.values():
            self.add_strata_sum(total, parts if is_complete else [*parts, ("small strata", total)])
        for row in self.read("comparison_rates"):
            outcome = row["outcome"]
            for group, population in (("cohort", "all"), ("comparison", "comparison")):
                events = self.add_cell(row[f"n_{group}_events"], "rate events", outcome, population)
                if self.is_incidence:
                    self.counts.add_sum(self.get_diagnosed(outcome, population, "n_incident"), [events])

    def get_diagnosed(self, condition, population, measure="n_patients"):
        return ("died", "all", population) if condition == "death" else (measure, "has", condition, population)

    def get_order(self, stratum, earlier, later):
        """Return the keys of the patients with both conditions, in this order, and in the reverse order."""
        return (
            ("both", stratum, *sorted([earlier, later])),
            ("first", stratum, earlier, later),
            ("first", stratum, later, earlier),
        )

    def add_pair(self, stratum, a, b):
        both, a_first, b_first = self.get_order(stratum, a, b)
        with_a, with_b = self.get_diagnosed(a, stratum), self.get_diagnosed(b, stratum)
        self.counts.add_subsets(both, a_first, b_first)
        only_b = self.counts.add_subsets(with_b, both)
        cells = (
            self.counts.add_subsets(with_a, both),
            only_b,
            self.counts.add_subsets(("size", stratum), with_a, only_b),
        )
        if both in self.counts.published:
            for cell in cells:
                self.counts.add_bounds([cell], self.counts.threshold)

    def read_pairs(self):
        rows = self.read("condition_pairs")
        self.pairs = {(row["stratum"], row["condition_a"], row["condition_b"]) for row in rows}
        # Bands that the released counts reproduce say nothing more. If any differs, they come from exact counts.
        has_exact_bands = not all(
            _is_in_band(
                _compute_fisher_p(*([int(row[name])] for name in ("n_a", "n_b", "n_stratum")))[0][
                    0, int(row["n_both"])
                ],
                row["fisher_p_band"],
            )
            for row in rows
            if is_shown(row["fisher_p_band"])
        )
        for row in rows:
            stratum, a, b = row["stratum"], row["condition_a"], row["condition_b"]
            both, a_first, b_first = self.get_order(stratum, a, b)
            self.add_cell(row["n_a"], *self.get_diagnosed(a, stratum))
            self.add_cell(row["n_b"], *self.get_diagnosed(b, stratum))
            for column, key in {"n_both": both, "n_a_first": a_first, "n_b_first": b_first}.items():
                self.add_cell(row[column], *key)
            self.add_pair(stratum, a, b)
            assert row["is_tested"] == "true"
            self.counts.add_bounds([a_first, b_first], self.facts["min_pair_patients"])
            if is_shown(row["n_both"]):
                largest = self.counts.get_range(int(row["n_both"]))[-1] - self.facts["min_pair_patients"]
                if largest < 4:
                    self.findings.append(("narrowed", ("within the gap", *both), list(range(largest + 1))))
            if self.can_repeat_tests and is_shown(row["n_a"], row["n_b"], row["n_stratum"]):
                self.restrict(both, row["n_both"], self.list_possible_both(row, has_exact_bands))
            if is_shown(row["direction"]):
                self.read_direction(row, a_first, b_first)

    def list_possible_both(self, row, has_exact_bands):
        margins = zip(
            *product(*(self.counts.get_range(int(row[name])) for name in ("n_a", "n_b", "n_stratum"))), strict=True
        )
        p_values, sign = _compute_fisher_p(*margins)
        is_significant = p_values * self.test_counts["condition_pairs", row["stratum"]] < self.facts["pair_alpha"]
        is_possible = ~np.isnan(p_values) & (is_significant == (row["is_significant"] == "true"))
        if row["is_significant"] == "true":
            is_possible &= sign == (1 if row["association"] == "positive" else -1)
        if has_exact_bands and is_shown(row["fisher_p_band"]):
            is_possible &= _is_in_band(p_values, row["fisher_p_band"])
        return np.flatnonzero(is_possible.any(axis=0))

    def read_direction(self, row, a_first, b_first):
        largest = self.counts.get_range(int(row["n_both"]))[-1]
        a, b = np.meshgrid(
            *(
                self.counts.get_range(int(row[name])) if is_shown(row[name]) else range(largest + 1)
                for name in ("n_a_first", "n_b_first")
            )
        )
        is_directed = 2 * stats.binom.cdf(np.minimum(a, b), a + b, 0.5) < self.facts["direction_alpha"]
        is_possible = np.where(is_directed, np.where(a > b, "a_to_b", "b_to_a"), "either") == row["direction"]
        if not is_shown(row["n_a_first"]):
            is_possible &= a + b <= largest
        self.restrict(a_first, row["n_a_first"], np.unique(a[is_possible]))
        self.restrict(b_first, row["n_b_first"], np.unique(b[is_possible]))

    def read_transitions(self):
        counts, pooled = self.counts, defaultdict(list)

        def add_cell(row, name, column, *details):
            stratum, *pair = row["stratum"], row["from_condition"], row["to_condition"]
            cell = self.add_cell(row[column], name, stratum, *pair, *details)
            if stratum != "all" and cell not in (parts := pooled[name, "all", *pair, *details]):
                parts.append(cell)
            return cell

        self.transitions = set()
        for row in self.read("transitions"):
            stratum, earlier, later = row["stratum"], row["from_condition"], row["to_condition"]
            self.transitions.add(events := add_cell(row, "events", "n_events"))
            counts.add_bounds([events], self.facts["min_pair_patients"])
            if is_shown(row["n_comparison_events"]):
                counts.add_subsets(
                    ("rate events", later, "comparison"),
                    self.add_cell(row["n_comparison_events"], "comparison", *events),
                )
            if self.is_incidence:
                counts.add_subsets(self.get_diagnosed(earlier, stratum), events)
                counts.add_subsets(self.get_diagnosed(later, stratum, "n_incident"), events)
                if (stratum, *sorted([earlier, later])) in self.pairs:
                    counts.add_subsets(self.get_order(stratum, earlier, later)[1], events)
            if self.can_repeat_tests and is_shown(row["expected_events"], row["rate_ratio"]):
                self.restrict(events, row["n_events"], self.list_possible_events(row))

        windows = defaultdict(dict)
        for row in self.read("transition_windows"):
            key = row["stratum"], row["from_condition"], row["to_condition"]
            windows[key][row["time_window"]] = add_cell(row, "window", "n_events", row["time_window"])
        for key, cells in windows.items():
            counts.add_subsets(("events", *key), *cells.values())

        risks = defaultdict(list)
        for row in sorted(self.read("transition_risks"), key=lambda row: int(row["horizon_years"])):
            patients = add_cell(row, "exposed", "n_patients")
            cells = {
                name: add_cell(row, name, name, row["horizon_years"])
                for name in ("n_events", "n_deaths", "n_at_risk")
                if row[name]
            }
            risks[patients[1:]].append(cells)
            counts.add_subsets(patients, *(cell for name, cell in cells.items() if name != "n_at_risk"))
            for cell in cells.values():
                self.add_share(patients, cell)
            if self.is_incidence and row["to_condition"] != "death":
                counts.add_subsets(self.get_diagnosed(row["from_condition"], row["stratum"], "n_incident"), patients)
            if is_shown(row["risk"]):
                denominator = self.facts["release_rounding"] * round(
                    int(row["n_events"]) / float(row["risk"]) / self.facts["release_rounding"]
                )
                if abs(int(row["n_events"]) / denominator - float(row["risk"])) > 1e-4:
                    self.findings.append(("figure gives count", "transition_risks", "risk", row["risk"]))
        for key, (one, five, ten) in risks.items():
            for name in one:
                counts.add_chain(
                    *(cells[name] for cells in ((one, five, ten) if name == "n_at_risk" else (ten, five, one)))
                )
            if key in windows:
                counts.add_subsets(one["n_events"], windows[key]["up_to_1_year"])
                counts.add_sum(five["n_events"], [one["n_events"], windows[key]["1_to_5_years"]])
        for total, parts in pooled.items():
            if len(parts) == len(self.strata):
                self.add_strata_sum(total, parts)
            else:
                counts.add_subsets(total, *parts)

    def list_possible_events(self, row):
        events = np.array(self.counts.get_range(int(row["n_events"])))
        # The expected count and the ratio have three significant digits.
        errors = np.array([[0.995], [1], [1.005]])
        p_values = 2 * stats.poisson.sf(events - 1, float(row["expected_events"]) * errors)
        has_small_p = p_values * self.test_counts["transitions", row["stratum"]] < self.facts["transition_alpha"]
        has_large_ratio = (
            float(row["rate_ratio"]) / errors * events / int(row["n_events"]) >= self.facts["min_rate_ratio"]
        )
        return events[((has_small_p & has_large_ratio) == (row["is_significant"] == "true")).any(axis=0)]

    def read_trajectories(self):
        counts = self.counts
        sizes = {(row["stratum"], row["cluster"]): row["trajectory_count"] for row in self.read("clusters")}
        for row in (row for row in self.read("trajectories") + self.read("replication") if row["n_patients"]):
            stratum = row["stratum"]
            path = [row[f"condition_{position}"] for position in range(1, 6) if row[f"condition_{position}"]]
            followers = self.add_cell(row["n_patients"], "followers", stratum, *path)
            for condition in path:
                counts.add_subsets(self.get_diagnosed(condition, stratum), followers)
            for earlier, later in combinations(path, 2):
                both, in_order, in_reverse = self.get_order(stratum, earlier, later)
                if both[1:] in self.pairs:
                    counts.add_subsets(*((in_order, followers) if self.is_incidence else (both, followers, in_reverse)))
                for population in (stratum, "all"):
                    if self.is_incidence and (events := ("events", population, earlier, later)) in self.transitions:
                        counts.add_subsets(events, followers)
            if "cluster" not in row:
                continue
            counts.add_bounds([followers], self.facts["min_trajectory_patients"])
            cells = {"n_unique_patients": followers}
            for outcome in (name for name in ("n_deaths", "n_long_stay") if row[name]):
                is_everyone = outcome == "n_deaths" and "death" in path
                cells[outcome] = followers if is_everyone else self.add_cell(row[outcome], outcome, *followers)
                if not is_everyone:
                    self.add_share(followers, cells[outcome])
            is_only = sizes[stratum, row["cluster"]] == "1" and is_shown(row["silhouette"] or "0")
            for column, cell in cells.items():
                outer = (column, stratum, row["cluster"])
                counts.add_sum(outer, [cell]) if is_only else counts.add_subsets(outer, cell)

    def read_clusters(self):
        counts = self.counts
        for row in self.read("clusters"):
            cells = {
                name: self.add_cell(text, name, row["stratum"], row["cluster"])
                for name, text in row.items()
                if name.startswith("n_") and name != "n_patients_summed" and text
            }
            members = cells.pop("n_unique_patients")
            counts.add_subsets(("size", row["stratum"]), members)
            counts.add_subsets(("died", "all", row["stratum"]), cells["n_deaths"])
            for name, cell in cells.items():
                is_everyone = name == "n_deaths" and row["deaths_percent"] == "100.0"
                counts.add_sum(members, [cell]) if is_everyone else self.add_share(members, cell)
            counts.add_chain(cells["n_hospitalised"], cells["n_long_stay"], cells["n_long_stay_under_90"])

        causes = defaultdict(list)
        for row in self.read("causes_of_death"):
            group = row["stratum"], row["cluster"]
            total = self.add_cell(
                row["n_all_deaths"], *(("n_deaths", *group) if row["cluster"] else ("died", "all", "all"))
            )
            causes[total].append(cell := self.add_cell(row["n_deaths"], "cause", row["chapter"], *group))
            counts.add_subsets(("cause", row["chapter"], "", "") if row["cluster"] else _COHORT, cell)
        for total, parts in causes.items():
            counts.add_sum(total, parts)

        for row in self.read("cluster_survival_rates"):
            group = row["stratum"], row["cluster"]
            patients, deaths = (
                self.add_cell(row["n_patients"], "at risk", *group, 0),
                self.add_cell(row["n_deaths"], "dead", *group),
            )
            # The patients who joined the cluster by dying are in its counts, and in neither of these.
            by_death = [("joined by dying", *group)] if self.facts.get("include_death_step") else []
            counts.add_sum(("n_unique_patients", *group), [patients, *by_death])
            counts.add_sum(("n_deaths", *group), [deaths, *by_death])
        for row in self.read("cluster_survival"):
            group, year = (row["stratum"], row["cluster"]), int(row["year"])
            if year:
                at_risk = self.add_cell(row["n_at_risk"], "at risk", *group, year)
                dead = self.add_cell(row["n_deaths_so_far"], "dead", *group, year)
                counts.add_subsets(("at risk", *group, year - 1), at_risk, ("died in", *group, year))
                counts.add_sum(dead, [("died in", *group, year), *([("dead", *group, year - 1)] if year > 1 else [])])
                counts.add_subsets(("dead", *group), dead)
