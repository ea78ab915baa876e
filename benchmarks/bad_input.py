"""Bad input under a 2 GB cap on memory: `python -m benchmarks.bad_input`. Linux only.

Each must end within seconds with a non-zero status and a message, and leave no traceback and no new file.
"""

import resource
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CAP, SECONDS = 2 * 10**9, 15
FIXTURES = Path(__file__).parents[1] / "tests/fixtures"
FILES = {
    "typo.toml": b"generatons = 3",
    "deep.toml": b"attributes = " + b"[" * 100_000,
    "binary.toml": bytes(range(256)),
    "code.toml": b"scenario = 'os:getcwd'",
    "wide.toml": f"seeds = [0]\n[grid]\nworlds = {[*range(2, 999)]}\nwidth = {[*range(2, 999)]}".encode(),
    "many.toml": f"seeds = {[*range(9999)]}\n[grid]\nworlds = {[*range(2, 999)]}".encode(),
    "impossible.toml": b"seeds = [0]\n[conditions.a]\nnever_seen = 5",
    "empty.csv": b"",
    "ragged.csv": b"colour,message\nred,a b,c,d\nblue",
    "deep.jsonl": b"[" * 100_000,
}
CASES = """
experiment.iterated --generations 1000000000
experiment.iterated --worlds 1000000
experiment.iterated --attributes 1000 1000 1000
experiment.iterated --agents 1000 --scenario full_ref
experiment.iterated --learning-rate nan
experiment.iterated --learner recurrent --width 8192 --layers 64
experiment.iterated --epochs 1000000000
experiment.iterated --scenario nowhere:make
experiment.iterated --config typo.toml
experiment.iterated --config deep.toml
experiment.iterated --config binary.toml
experiment.iterated --config code.toml
experiment.iterated --config huge
experiment.iterated --out lineage
experiment.iterated --out empty.csv/run
experiment.iterated --resume --out lineage --worlds 8
experiment.grid --env MiniGrid-DoorKye-5x5-v0
experiment.grid --worlds 4096 --rollout-steps 65536
experiment.grid --env-args size=100000
experiment.grid --network film --film-channels 100000
experiment.grid --frames 10000000000 --evaluate-every 1
experiment.grid --env Letter-7x7-v3 --formula "a U (b &"
experiment.grid --env Letter-7x7-v3 --sampler Until_1_999999_1_999999
experiment.llm --model ./no/such/folder
experiment.llm --model tiny --history 1000000
experiment.llm --model tiny --max-length 5
experiment.text_gym --env Pendulum-v1
experiment.text_gym --max-length 2
experiment.social --env-args size=1000000
experiment.social --env-args colour=red
experiment.social --test-set Nothing
experiment.study wide.toml
experiment.study many.toml
experiment.study impossible.toml
experiment.study flagship --processes 1000000
experiment.evaluate nowhere
experiment.evaluate lineage --generations 7
experiment.evaluate agent --evaluation-episodes 1000000000
experiment.play lineage --episodes 1000000
experiment.play agent --out clip.avi
experiment.bench warp
analysis.report nowhere
analysis.score empty.csv
analysis.score ragged.csv
analysis.score deep.jsonl
analysis.score huge
""".strip().splitlines()


def refused(case: str, folder: Path) -> tuple[bool, float]:
    before, started = set(folder.rglob("*")), time.perf_counter()
    result = subprocess.run(
        [sys.executable, "-m", *shlex.split(case)],
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=10 * SECONDS,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP)),
    )
    seconds, message = time.perf_counter() - started, result.stderr.strip()
    left = {path for path in folder.rglob("*") if path.name != ".lock"} - before
    good = result.returncode in (1, 2) and "error" in message.lower() and "Traceback" not in message
    good = good and seconds < SECONDS and not left
    print(f"{'ok' if good else 'FAILED'} {seconds:4.1f} s  {case}\n           {message[-200:]}", flush=True)
    return good, seconds


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, content in FILES.items():
            (folder / name).write_bytes(content)
        with (folder / "huge").open("wb") as file:
            file.truncate(10**10)
        shutil.copytree(FIXTURES / "lineage-format-1", folder / "lineage")
        shutil.copytree(FIXTURES / "grid-format-1", folder / "agent")
        passed, seconds = zip(*(refused(case, folder) for case in CASES), strict=True)
    print(f"{sum(passed)} of {len(CASES)} were refused cleanly. The slowest took {max(seconds):.1f} s.")
    sys.exit(not all(passed))
