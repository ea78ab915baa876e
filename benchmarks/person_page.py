"""Network, person and network, with a script as the person: `python -m benchmarks.person_page OUT`.

It drives the person's page by keyboard alone, at a phone's width, and leaves pictures of it in OUT. It needs
`chromium` on the path, and `pip install playwright`.
"""

import os
import shutil
import sys
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

import analysis
from experiment.iterated import train

CHAIN = {"scenario": "signalling", "attributes": [3, 3], "links": ["mlp", "person", "mlp"], "generations": 3}
GAME = {
    "vocabulary": 27,
    "message_length": 6,
    "variable_length": True,
    "language_args": {"symbols": "letters"},
}
WIDTH = 360
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def take_part(page: Page, out: Path) -> tuple[Path, dict[str, str]]:
    """Copy the lesson, and name each thing by the starts of its values. Returns the file and the words."""

    def enter(text: str = "") -> None:
        page.keyboard.type(text)
        page.keyboard.press("Enter")

    def picture(name: str) -> None:
        page.screenshot(path=out / f"{name}.png")
        assert page.evaluate("document.documentElement.scrollWidth") <= WIDTH, f"{name} is too wide"

    picture("start")
    enter()
    picture("lesson")
    while page.inner_text("h1") == "The lesson":
        enter(page.inner_text("#word"))
    enter()
    enter("n0 word")
    assert page.inner_text("#fault"), "what is no word was taken"
    picture("test")
    page.keyboard.press("Control+A")
    typed = {}
    while page.inner_text("h1") == "The test":
        values = page.locator("dd").all_inner_texts()
        typed[" ".join(values)] = values[0][:3] + values[1][:2]
        enter(typed[" ".join(values)].capitalize())
    with page.expect_download() as download:
        enter()
    picture("end")
    download.value.save_as(answers := out / download.value.suggested_filename)
    return answers, typed


def main(out: Path) -> None:
    run = train(**CHAIN, **GAME, out=out / "run")
    with sync_playwright() as playwright:
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # for whom Chromium has no sandbox
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=QUIET, chromium_sandbox=not is_root
        )
        page = browser.new_page(viewport={"width": WIDTH, "height": 640})
        page.goto((run / "links/generation-002.html").resolve().as_uri())
        answers, typed = take_part(page, out)
    chain = analysis.Run(train(resume=True, out=run, answers=answers))
    person, pupil = (chain.words(number).set_index("name") for number in (2, 3))
    taught = pupil.loc[pupil["status"] == "seen", "word"]
    assert person["word"].to_dict() == typed and taught.to_dict().items() <= typed.items()
    print(f"All {len(typed)} typed words were stored, and the next network learnt its {len(taught)}.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
