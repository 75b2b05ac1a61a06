import json

import pytest
import torch
from monai.bundle import ConfigParser

from monai_vessel.ablation.table import Row, Table, as_markdown, load_table, shipped_tables
from monai_vessel.inference.bundle import shipped_bundles
from tests.helpers import command


@pytest.mark.parametrize("name", shipped_tables())
def test_every_row_of_the_papers_is_another_network_that_learns(name):
    table, definitions = load_table(name), set()
    own = json.loads((shipped_bundles()[table.bundle] / "configs" / "inference.json").read_text())["network_def"]
    for row in table.rows:
        definitions.add(json.dumps(definition := own | table.network | row.network, sort_keys=True))
        network = ConfigParser({"network": definition}).get_parsed_content("network")
        network(torch.rand(2, 3, 16, 16)).mean().backward()
        assert next(network.parameters()).grad.any()
    assert len(definitions) == len(table.rows)


def test_the_table_shows_gains_and_the_seeds_range():
    table = Table("", "", [Row("a", paper=0.8), Row("b", paper=0.81)])
    assert as_markdown(table, [[0.7, 0.72], [0.705]]).splitlines()[2:] == [
        "| a | 0.7100 | 0.7000 to 0.7200 |  |  |",
        "| b | 0.7050 |  | -0.0050 | +0.0100 |",
    ]


def test_it_trains_each_row_once_and_goes_on_after_a_stop(small_bundle, labelled, tmp_path):
    rows = [{"name": "plain", "seeds": [0, 1]}, {"name": "wide", "network": {"features": [8, 8]}}]
    table = {"bundle": str(small_bundle), "network": {"branches": "local", "features": [4, 4]}, "rows": rows}
    (tmp_path / "table.yaml").write_text(json.dumps(table))
    line = ["ablate", tmp_path / "table.yaml", "--dataset-dir", labelled, "-o", tmp_path / "runs", "--steps", 2]
    first = command(*line)
    assert first.stdout.splitlines()[-1].startswith("| wide | 0.")
    stopped, *finished = sorted((tmp_path / "runs").glob("*/*"))
    times = [(run / "run.json").stat().st_mtime_ns for run in finished]
    for file in ("run.json", "checkpoints/last.pt", "models/model.pt"):
        (stopped / file).unlink()
    assert command(*line).stdout == first.stdout
    assert [(run / "run.json").stat().st_mtime_ns for run in finished] == times
    assert len(list((tmp_path / "runs").glob("*/*/run.json"))) == 3


@pytest.mark.parametrize(
    ("text", "cause"),
    [("rows: 3", "not an ablation table"), ("{bundle: gcc, rows: [{name: a, network: {fuson: sk}}]}", "fuson")],
)
def test_mistakes_are_named(text, cause, labelled, tmp_path):
    (tmp_path / "table.yaml").write_text(text)
    result = command("ablate", tmp_path / "table.yaml", "--dataset-dir", labelled, "-o", tmp_path)
    assert result.exit_code != 0
    assert cause in result.output
