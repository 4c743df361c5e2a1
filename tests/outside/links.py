"""Checks that each link in the manual leads to a file and heading, and that the README links to every page."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
README = ROOT / "README.md"
DOCS = sorted(ROOT.glob("docs/*.md"))


def prose_of(page):
    return re.sub(r"(?ms)^ *```.*?```", "", page.read_text("utf-8"))


def anchors_of(page):
    """The anchors that GitHub gives to the page's headings."""
    headings = re.findall(r"(?m)^#+ (.+)", prose_of(page))
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def links_of(page):
    """Yields the file and the anchor of each link that stays within the project."""
    for link in re.findall(r"\]\(([^)]+)\)", prose_of(page)):
        if "://" not in link:
            name, _, anchor = link.partition("#")
            yield (page.parent / name).resolve() if name else page, anchor


def problems():
    for page in [*ROOT.glob("*.md"), *DOCS, *ROOT.glob("examples/*.md")]:
        for target, anchor in links_of(page):
            if not target.exists():
                yield f"{page}: there is no {target}"
            elif anchor and anchor not in anchors_of(target):
                yield f"{page}: {target.name} has no heading #{anchor}"
    for page in set(DOCS) - {target for target, _ in links_of(README)}:
        yield f"the README does not link to {page}"


sys.exit("\n".join(problems()) or 0)
