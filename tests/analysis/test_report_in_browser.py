"""The report in headless Chromium."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

from analysis.report import write_report, write_study

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("chromium"), reason="there is no chromium on PATH"),
]

MARKUP = "<img src=x>"
FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--virtual-time-budget=5000", "--dump-dom"),
]
# The policy stops every request before it is made, and reports it.
PROBE = """
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<script>
const requests = [];
addEventListener("securitypolicyviolation", event => requests.push(event.blockedURI));
addEventListener("load", () => setTimeout(() => {
  const page = document.documentElement, images = [...document.images];
  parent.document.querySelector("output").textContent = JSON.stringify({
    requests,
    images: images.length,
    broken: images.filter(image => !image.naturalWidth).length,
    overflow: page.scrollWidth - page.clientWidth,
    text: document.body.innerText,
  });
}, 100));
</script>
"""


def on_a_phone(page, scratch):
    """What PROBE finds. The page is put in a frame, because a window cannot be made so narrow."""
    probed = html.escape(page.replace("<head>", f"<head>{PROBE}", 1))
    holder = scratch / "phone.html"
    frame = f'<iframe width="390" height="800" srcdoc="{probed}"></iframe>'
    holder.write_text(f'<meta charset="utf-8"><output></output>{frame}', encoding="utf-8")
    sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []
    command = ["chromium", *FLAGS, *sandbox, f"--user-data-dir={scratch / 'profile'}", holder.as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, encoding="utf-8", timeout=120).stdout
    return json.loads(html.unescape(re.search("<output>(.*?)</output>", dom)[1]))


@pytest.mark.parametrize("compared", [False, True], ids=["alone", "compared"])
def test_the_page_is_self_contained_and_fits_a_phone(copy_run, editing, tmp_path, compared):
    folder = copy_run(MARKUP)
    with editing(folder / "config.json") as config:
        config["command"] = config["settings"]["scenario"] = MARKUP + "long" * 50
        config["game"]["attributes"][0].update(name=MARKUP, values=[MARKUP, "$x^$", '"&'])
    report = write_report([folder, copy_run("long" * 30)] if compared else [folder], tmp_path / "page.html")
    found = on_a_phone(report.read_text(encoding="utf-8"), tmp_path)
    assert (found["requests"], found["broken"], found["overflow"]) == ([], 0, 0)
    assert found["images"] >= (2 if compared else 14)
    assert MARKUP in found["text"].splitlines()


@pytest.mark.parametrize("compared", [False, True], ids=["alone", "compared"])
def test_a_single_agent_is_self_contained_and_fits_a_phone(make_agent, tmp_path, compared):
    tests = {MARKUP: 0.5, "$x^$ & \x07" + "long" * 50: 0.2}
    runs = [make_agent(name, tests=tests, env=MARKUP + name) for name in ("$x^$", "long" * 30)]
    with (runs[0] / "metrics.jsonl").open("a") as log:
        log.write('{"step": 1250, "round": 2, "losses/$x^$_loss": 1}\n')
    report = write_report(runs if compared else runs[:1], tmp_path / "page.html")
    found = on_a_phone(report.read_text(encoding="utf-8"), tmp_path)
    assert (found["requests"], found["broken"], found["overflow"], found["images"]) == ([], 0, 0, 7)
    assert MARKUP in found["text"].splitlines()


def test_a_study_is_self_contained_and_fits_a_phone(make_study, tmp_path):
    failure = {"condition": MARKUP, "seed": 1, "error": MARKUP + "long" * 50}
    study = make_study({MARKUP: [{}, None], "$x^$\x07": [{}, {}], "long" * 50: [{}, {}]}, [failure])
    found = on_a_phone(write_study(study).read_text(encoding="utf-8"), tmp_path)
    assert (found["requests"], found["broken"], found["overflow"], found["images"]) == ([], 0, 0, 6)
    assert f"{MARKUP}, seed 1: failed. {MARKUP}long" in found["text"]


def test_the_probe_notices_a_bad_page(tmp_path):
    found = on_a_phone(f'<!doctype html><head></head>{MARKUP}<p style="width: 500px">wide</p>', tmp_path)
    assert found["requests"] and found["broken"] == 1 and found["overflow"] > 0
