"""Write the SQL that exports only a study's columns, patients and codes from Db2 or PostgreSQL."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from functools import partial
from pathlib import Path

from mltc.commands import add_set_option


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("study", type=Path, metavar="STUDY", help="the study file")
    parser.add_argument("--out", type=Path, metavar="FILE", help="a .sql file to write; default: print it")
    parser.add_argument("--dialect", choices=["db2", "postgres"], default="db2", help="default: %(default)s")
    parser.add_argument("--schema", metavar="NAME", help="the schema of the tables, such as SAIL1234V")
    parser.add_argument("--prefix", default="", metavar="TEXT", help="precedes each table's name")
    add_repeatable = partial(parser.add_argument, action="append", default=[])
    add_repeatable(
        "--refresh", type=_parse_refresh, metavar="[DATASET=]DATE", help="the suffix of view names: WLGP=20230401"
    )
    add_repeatable(
        "--table", type=_parse_view, metavar="TABLE=NAME", help="a full name: patients=WDSD_AR_PERS_20230605"
    )
    add_repeatable("--with", dest="present", metavar="TABLE[.COLUMN]", help="a table or column that is not assumed")
    add_repeatable("--without", dest="absent", metavar="TABLE[.COLUMN]", help="an assumed one that is absent")
    parser.add_argument(
        "--key-suffix", choices=["PE", "E"], default="PE", help="whether SAIL's ids are ALF_PE or ALF_E"
    )
    parser.add_argument(
        "--keep-case", action="store_true", help="for names that were created in quotes, in their own case"
    )
    add_set_option(parser)


def run(args: Namespace) -> None:
    from mltc.config.loader import load_study
    from mltc.errors import SettingError
    from mltc.extraction.database import Database
    from mltc.extraction.script import render_script

    if args.out and args.out.suffix.lower() != ".sql":
        raise SettingError(f"--out takes a file that ends in .sql, not {args.out}.")
    database = Database(
        dialect=args.dialect,
        schema=args.schema,
        prefix=args.prefix,
        refreshes=dict(args.refresh),
        views=dict(args.table),
        present=tuple(args.present),
        absent=tuple(args.absent),
        key_suffix=args.key_suffix,
        keeps_case=args.keep_case,
    )
    sql = render_script(load_study(args.study, args.overrides), database)
    if args.out:
        args.out.write_text(sql, encoding="utf-8")
        print(f"Wrote {args.out}. Its first lines say how to run it.")
    else:
        sys.stdout.write(sql)


def _parse_refresh(text: str) -> tuple[str, str]:
    dataset, _, date = text.rpartition("=")
    if not date.isdecimal():
        raise ArgumentTypeError("write the date as the view's name does, such as 20230401")
    return dataset.upper(), date


def _parse_view(text: str) -> tuple[str, str]:
    table, _, name = text.partition("=")
    if not name:
        raise ArgumentTypeError("write it as TABLE=NAME, such as patients=WDSD_AR_PERS_20230605")
    return table, name
