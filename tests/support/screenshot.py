"""Writes docs/page.png: the page for the shop of the docs' examples, in Chromium."""

import tempfile
from pathlib import Path

from support.browser import chromium
from support.examples import QUEUE, add_undocumented_history, make_shop
from support.project import SOURCE


def main():
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        shop = make_shop(Path(folder) / "shop", with_decisions=True)
        add_undocumented_history(shop)
        shop.engram("import")
        shop.engram("edit", QUEUE, "--forbid", "time.sleep")
        shop.engram("page")
        page = browser.new_page(viewport={"width": 1100, "height": 700})
        page.goto(f"{(shop.root / 'engram.html').as_uri()}#{QUEUE}")
        page.screenshot(path=SOURCE / "docs/page.png")


if __name__ == "__main__":
    main()
