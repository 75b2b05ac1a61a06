import re

import pytest

from tests.helpers import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("bundles/*/docs/README.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("name", ["segmenting", "transforms", "evaluation", "measuring"])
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
