import re
import runpy

from support import ROOT

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md")]


def test_the_reference_follows_the_schema():
    script = runpy.run_path(str(ROOT / "docs/write_reference.py"))
    assert (ROOT / "docs/reference.md").read_text() == script["reference"]()


def test_links_between_pages_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())]
    assert links and not [(page, link) for page, link in links if not (page.parent / link).exists()]
