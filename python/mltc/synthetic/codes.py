"""The codes that synthetic records carry, chosen from the built-in lists."""

import string
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.random import Generator

from mltc.codelists import Rule, load_builtin_rules, match_codes
from mltc.synthetic.calibration import LABELS
from mltc.synthetic.events import ACUTE_OFFSET, UNRELATED

# The (condition, is_chronic) pairs that a code matches.
type Meaning = tuple[tuple[str, bool], ...]

_CODES_PER_CONDITION = 24
# A code group fills about this many slots of a lookup table, common codes taking more, so sampling is one lookup.
_UNRELATED_SLOT_COUNT = 1 << 17
_CONDITION_SLOT_COUNT = 128
# Blood pressure, weight, height, body mass index, smoking, blood tests, telephone calls and so on.
_ROUTINE_READ_CODES = ["246..", "22A..", "229..", "22K..", "1371.", "423..", "44P..", "44J3.", "9N31.", "65E.."]


@dataclass(frozen=True, eq=False)
class CodePool:
    codes: list[str]
    """Five-character Read codes, or four-character ICD-10 codes with X as filler."""
    spellings: list[str]
    """The same codes, some with padding, term codes or dots."""
    meanings: list[Meaning]
    slots: np.ndarray
    slot_counts: np.ndarray
    """By code group."""

    @property
    def has_codes(self) -> np.ndarray:
        return self.slot_counts > 0

    def sample_codes(self, rng: Generator, code_groups: np.ndarray) -> np.ndarray:
        """An index into `codes` for each element of `code_groups`."""
        offsets = np.cumsum(self.slot_counts, dtype=np.int32) - self.slot_counts
        draws = rng.integers(0, _UNRELATED_SLOT_COUNT, len(code_groups), dtype=np.int32)
        return self.slots[offsets[code_groups] + draws % self.slot_counts[code_groups]]


@cache
def build_code_pools() -> tuple[CodePool, CodePool]:
    """The Read v2 pool and the ICD-10 pool. Unrelated codes have the form of real ones but are invented."""
    rng = np.random.default_rng(0)
    read_count, icd_count = 50_000, 1500
    read_codes = [
        chapter + "".join(characters[:length]).ljust(4, ".")
        for chapter, characters, length in zip(
            rng.choice(list("1223444567899ADFHJKMNRSabcdefk"), read_count).tolist(),
            rng.choice(list("123456789" * 3 + string.ascii_letters), (read_count, 4)).tolist(),
            rng.choice([2, 3, 3, 4, 4, 4], read_count).tolist(),
            strict=True,
        )
    ]
    letters, numbers = rng.choice(list("ABHJKKLMNRRSTWYZZ"), icd_count), rng.integers(0, 1000, icd_count)
    icd_codes = [f"{letter}{number:03}" for letter, number in zip(letters, numbers, strict=True)]
    return _build_pool("read2", _ROUTINE_READ_CODES + read_codes), _build_pool("icd10", icd_codes)


@cache
def translate_codes(pool: CodePool, system: str) -> list[str | None]:
    """For each code of `pool`, a built-in code of `system` with the same meaning, or None.

    It is an equivalent for the code lists only, not the mapping that a terminology service would give.
    """
    equivalents = defaultdict(list)
    for code, meaning in _match_meanings(system, _select_listed_codes(system)).items():
        equivalents[meaning].append(code)
    return [
        codes[index % len(codes)] if meaning and (codes := equivalents[meaning]) else None
        for index, meaning in enumerate(pool.meanings)
    ]


@cache
def _group_rules_by_system() -> dict[str, list[Rule]]:
    rules = defaultdict(list)
    for rule in load_builtin_rules():
        rules[rule.code_system].append(rule)
    return rules


def _select_listed_codes(system: str) -> list[str]:
    """An evenly spaced sample of each condition's built-in codes, padded to full length."""
    listed = defaultdict(set)
    for rule in _group_rules_by_system()[system]:
        code, length = rule.code, None
        if system == "read2":
            code, length = code.ljust(5, "."), 5
        elif system == "icd10":
            code, length = code.ljust(3, "0").ljust(4, "X"), 4
        if not rule.is_excluded and length in (None, len(code)):
            listed[rule.condition].add(code)
    samples = (sorted(codes)[:: len(codes) // _CODES_PER_CONDITION + 1] for codes in listed.values())
    return list(dict.fromkeys(code for sample in samples for code in sample))


def _match_meanings(system: str, codes: Iterable[str]) -> dict[str, Meaning]:
    meanings: dict[str, Meaning] = dict.fromkeys(codes, ())
    for match in match_codes(_group_rules_by_system()[system], [(system, code) for code in meanings]).to_pylist():
        meanings[match["code"]] = tuple(sorted([*meanings[match["code"]], (match["condition"], match["is_chronic"])]))
    return meanings


def _build_pool(system: str, invented_codes: list[str]) -> CodePool:
    listed_codes = _select_listed_codes(system)
    meanings = _match_meanings(system, listed_codes + invented_codes)
    groups: list[list[int]] = [[] for _ in range(UNRELATED + 1)]
    for index, meaning in enumerate(meanings.values()):
        match meaning:
            case []:
                groups[UNRELATED].append(index)
            case [(condition, is_chronic)] if index < len(listed_codes):
                groups[LABELS.index(condition)].append(index)
                if not is_chronic:
                    groups[LABELS.index(condition) + ACUTE_OFFSET].append(index)
    for group in range(ACUTE_OFFSET, UNRELATED):
        groups[group] = groups[group] or groups[UNRELATED][:1]
    slots = [
        _allocate_slots(indices, _UNRELATED_SLOT_COUNT if group == UNRELATED else _CONDITION_SLOT_COUNT)
        for group, indices in enumerate(groups)
    ]
    return CodePool(
        codes=list(meanings),
        spellings=[_respell_code(system, code, index) for index, code in enumerate(meanings)],
        meanings=list(meanings.values()),
        slots=np.concatenate(slots),
        slot_counts=np.array([len(part) for part in slots], dtype=np.int32),
    )


def _allocate_slots(indices: list[int], slot_count: int) -> np.ndarray:
    """Repeat each index according to Zipf's law."""
    weights = 1 / np.arange(3, len(indices) + 3)
    repeats = np.maximum(slot_count * weights / weights.sum(), 1).astype(int)
    return np.repeat(np.array(indices, dtype=np.int32), repeats)


def _respell_code(system: str, code: str, index: int) -> str:
    variants = [f"{code}00", f"{code}11"] if system == "read2" else [add_icd_dot(code), code.removesuffix("X")]
    return [*variants, f"{code}  "][index % 10] if index % 10 < 3 else code


def add_icd_dot(code: str) -> str:
    return f"{code[:3]}.{code[3]}".removesuffix(".X")
