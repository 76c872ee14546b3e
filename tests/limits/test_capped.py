import json
import subprocess
import sys
from pathlib import Path

from tests.limits.capped import CASES


def test_oversized_input_gets_a_clear_answer_within_a_cap_on_memory_and_time(tmp_path):
    command = [sys.executable, "-m", "tests.limits.capped", tmp_path]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    answers = dict(map(json.loads, done.stdout.splitlines()))
    for name, (_, told) in CASES.items():
        assert name in answers, f"{name} ended the process with {done.returncode}:\n{done.stderr[-2000:]}"
        assert told in answers[name], name
