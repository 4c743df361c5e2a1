"""Replaces the text between <!-- figures: NAME --> and <!-- end --> in a page."""

import re


def with_block(page: str, name: str, text: str) -> str:
    pattern = rf"(<!-- figures: {re.escape(name)} -->\n)(?:(?!<!--).)*(<!-- end -->)"
    page, count = re.subn(
        pattern,
        lambda found: f"{found[1]}\n{text}\n\n{found[2]}",
        page,
        flags=re.DOTALL,
    )
    if count != 1:
        raise ValueError(f"found {count} pairs of markers for {name}, not one")
    return page
