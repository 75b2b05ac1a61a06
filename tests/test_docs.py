import re

import pytest
import yaml

from monai_vessel import __version__
from tests.helpers import ROOT
from tools import write_columns
from tools.check_docstrings import undocumented

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("bundles/*/docs/README.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("name", ["segmenting", "transforms", "evaluation", "measuring", "structures"])
def test_examples_run(name, capsys):
    for example in blocks(ROOT / "docs" / f"{name}.md", "python"):
        exec(example, {})
        assert capsys.readouterr().out


def test_links_lead_somewhere():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            text = (page.parent / file if file else page).read_text("utf-8")
            headings = (re.sub(r"[^\w -]", "", heading.lower()) for heading in re.findall(r"^#+ (.*)", text, re.M))
            assert not anchor or anchor in [heading.replace(" ", "-") for heading in headings]


def test_the_list_of_measurements_is_the_declarations():
    assert write_columns.PAGE.read_text("utf-8") == write_columns.page(), "python -m tools.write_columns"


def test_the_citation_names_this_version():
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text("utf-8"))["version"] == __version__


def test_the_docstring_lint_finds_what_is_missing():
    def example(first, second, *, third=None):
        """Summary.

        Args:
            first: is described, and mentions
                second: only in passing.
        """

    assert undocumented(example) == ["second", "third"]
