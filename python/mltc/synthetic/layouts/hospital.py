"""Hospital records in the form that SAIL, CPRD and UK Biobank share."""

from typing import NamedTuple

import numpy as np

from mltc.synthetic.codes import build_code_pools, translate_codes
from mltc.synthetic.layouts.columns import rank_within_groups
from mltc.synthetic.records import Events, Records


class Episodes(NamedTuple):
    """One element per episode, then one per diagnosis."""

    stay: np.ndarray
    number: np.ndarray
    """1 from admission, and 2 from a later diagnosis."""
    start: np.ndarray
    end: np.ndarray
    diagnosis_episode: np.ndarray
    diagnosis_rank: np.ndarray


def split_episodes(start: np.ndarray, end: np.ndarray, stay: np.ndarray, day: np.ndarray) -> Episodes:
    """Split stays from `start` to `end` at their diagnoses, each of which has a `stay` index and a `day`."""
    is_later = day > start[stay]
    keys, first_diagnosis, episode = np.unique(2 * stay + is_later, return_index=True, return_inverse=True)
    first_episode_end = end.copy()
    first_episode_end[stay[is_later]] = day[is_later]
    episode_end = np.where(keys % 2, end[keys // 2], first_episode_end[keys // 2])
    return Episodes(keys // 2, keys % 2 + 1, day[first_diagnosis], episode_end, episode, rank_within_groups(episode))


def merge_outpatient_events(records: Records) -> Events:
    """GP events, plus outpatient diagnoses as a GP would code them, for a layout with no outpatient table."""
    read, icd = build_code_pools()
    read_indices = {code: index for index, code in enumerate(read.codes)}
    unrelated_index = read.meanings.index(())
    equivalents = np.array([read_indices[code] if code else unrelated_index for code in translate_codes(icd, "read2")])
    outpatient = records.outpatient_events._replace(code=equivalents[records.outpatient_events.code])
    return Events(*map(np.concatenate, zip(records.gp_events, outpatient, strict=True)))
