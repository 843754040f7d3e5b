"""`mltc cluster`, on the paper's trajectories and on files as users save them."""

import io

import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from mltc.cli import main
from mltc.paths import SEEDS

PAPER = SEEDS / "paper_trajectories.csv"
HEADER = "stratum,condition_1,condition_2,condition_3,n_patients\n"
CLEAN = HEADER + "all,a,b,c,10\nall,a,b,d,11\nall,x,y,z,1200\nall,x,y,w,10\n"


@pytest.fixture
def run_cluster(tmp_path, capsys):
    def run_command(content):
        path = tmp_path / "trajectories.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        status = main(["cluster", str(path), "--set", "min_trajectories_to_split=1"])
        return status, *capsys.readouterr()

    return run_command


@pytest.mark.parametrize(("options", "agreement"), [([], 0.65), (["--set", "edge_frequency=as_published"], 0.98)])
def test_the_papers_clusters_are_found(capsys, options, agreement):
    assert main(["cluster", str(PAPER), *options]) == 0
    paper, found = pd.read_csv(PAPER), pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert found.drop(columns="cluster").equals(paper.drop(columns="cluster"))
    assert found.groupby("stratum")["cluster"].nunique().to_dict() == {
        "male_under_45": 1,
        "male_45_plus": 3,
        "female_under_45": 1,
        "female_45_plus": 2,
    }
    for _, rows in found.groupby("stratum"):
        assert adjusted_rand_score(paper["cluster"][rows.index], rows["cluster"]) >= agreement


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "Our trajectories, 2024\n\n" + CLEAN.replace(",", ";").replace("\n", ";;\n;;;;\n"),
        CLEAN.replace("1200", "1.2e+03"),
        CLEAN.replace(",", "\t").replace("_", " ").upper(),
        CLEAN.replace("1200", '"1,200"').replace("11", "11.0").replace("all,a,b,d", "All , A,b,d"),
        CLEAN.replace("n_patients", "n_patients,condition_4,cluster").replace("0\n", "0,NA,9\n"),
    ],
)
def test_csv_variants_give_the_same_clusters(run_cluster, content):
    status, out, _ = run_cluster(content)
    assert status == 0
    assert pd.read_csv(io.StringIO(out))["cluster"].tolist() == [2, 2, 1, 1]


def test_no_rows_give_a_header(run_cluster):
    assert run_cluster(HEADER)[:2] == (0, HEADER.replace("\n", ",cluster\n"))


def test_text_cannot_run_as_a_formula(run_cluster):
    _, out, _ = run_cluster(HEADER.replace("\n", ",@note\n") + "=1+1,+a,-b,c,10,-0.5\n")
    assert out == HEADER.replace("\n", ",'@note,cluster\n") + "'=1+1,'+a,'-b,c,10,-0.5,1\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty CSV file"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (CLEAN.replace("n_patients", "count"), "missing column n_patients"),
        (CLEAN.replace("n_patients", "n_patients,Stratum"), "duplicate column stratum"),
        (CLEAN.replace("1200", "1.200"), "line 4: n_patients must be an integer"),
        (CLEAN.replace("1200", "1,200"), "line 4 has 6 fields"),
        (CLEAN.replace("a,b,d", "a,,d"), "line 3: condition_2 is empty"),
        (CLEAN.replace("a,b,d", "a,b,NA"), "line 3: condition_3 is empty"),
        (CLEAN.replace("a,b,d", "Barrett’s,b,barrett's"), "line 3: duplicate condition"),
        (CLEAN.replace("a,b,d", "Heart failure.,b,heart-failure"), "line 3: duplicate condition"),
        (CLEAN.replace("a,b,d", "a,b,a"), "line 3: duplicate condition"),
        (CLEAN.replace("a,b,d", "a,b,c"), "line 3: duplicate of the trajectory on line 2"),
        (CLEAN.replace("a,b,d", '"a,b,d'), "quotation mark"),
        (
            CLEAN.replace("n_patients", "n_patients,condition_4").replace("11", "11,e").replace("0\n", "0,\n"),
            "differ in length",
        ),
    ],
)
def test_invalid_file_is_rejected_with_its_cause(run_cluster, content, message):
    status, out, err = run_cluster(content)
    assert (status, out) == (1, "")
    assert message in err
