"""Write a synthetic extract and its study file."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mltc.commands import add_overwrite_option


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="DIR", help="receives extract/ and study.yml")
    add("--patients", type=int, default=13069, metavar="N", help="the approximate cohort size (default: %(default)s)")
    add("--layout", default="standard", help="standard (default), sail, omop, cprd_aurum, cprd_gold or uk_biobank")
    add("--format", choices=["parquet", "csv", "txt"], help="default: txt for CPRD and UK Biobank, otherwise parquet")
    add("--seed", type=int, default=0, help="determines the patients and their diagnoses (default: %(default)s)")
    add("--records-per-patient", type=int, metavar="N", help="the mean number of coded records (default: 30)")
    add("--portable", action="store_true", help="coarsen births and deprivation so that all layouts agree exactly")
    add_overwrite_option(parser)
    add = parser.add_argument_group("a population with a known truth").add_argument
    add("--planted", action="store_true", help="simulate planted transitions, and write truth.csv")
    add("--transitions", type=int, metavar="N", help="0 gives a null population (default: 20)")
    add("--conditions", type=int, metavar="N", help="above 40, ICD-10 categories (default: 40)")


def run(args: Namespace) -> None:
    from mltc.errors import SettingError
    from mltc.synthetic import PlantedParameters, write_extract, write_planted_extract

    def print_progress(patient_count: int) -> None:
        print(f"Wrote records for {patient_count:,} of {args.patients:,} synthetic patients", flush=True)

    counts = {"transition_count": args.transitions, "condition_count": args.conditions}
    counts = {name: value for name, value in counts.items() if value is not None}
    options = {
        "file_format": args.format,
        "records_per_patient": args.records_per_patient,
        "progress": print_progress,
        "overwrite": args.overwrite,
    }
    if args.planted:
        if args.layout != "standard" or args.portable:
            raise SettingError("--planted writes only --layout standard, without --portable.")
        parameters = PlantedParameters(patient_count=args.patients, seed=args.seed, **counts)
        study_path = write_planted_extract(args.out, parameters, **options)
    elif counts:
        raise SettingError("--transitions and --conditions require --planted.")
    else:
        study_path = write_extract(
            args.out, args.layout, args.patients, args.seed, is_portable=args.portable, **options
        )
    print(f'Run the study with: mltc run "{study_path}" --out "{args.out / "results"}"')
