import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parent.parent

# The tests already run in parallel.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ["PYTHONPATH"] = str(ROOT)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture
def command(tmp_path):
    """Runs `sosproof` as a process of its own, in an empty folder."""

    def run(*arguments, stdin=None):
        result = subprocess.run(
            [sys.executable, "-m", "sosproof", *map(str, arguments)],
            cwd=tmp_path,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )
        assert "Traceback" not in result.stderr
        return result

    return run


@pytest.fixture
def program():
    """Finds an outside program. Where it is missing the test is skipped, except in CI."""

    def find(name):
        if not shutil.which(name) and not os.environ.get("CI"):
            pytest.skip(f"{name} is not installed")
        return name

    return find
