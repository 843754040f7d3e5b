"""Seeded synthetic populations, written as the raw records of an extract."""

from mltc.synthetic.extract import write_extract
from mltc.synthetic.planted import write_planted_extract
from mltc.synthetic.planted_truth import PlantedParameters, derive_truth

__all__ = ["PlantedParameters", "derive_truth", "write_extract", "write_planted_extract"]
