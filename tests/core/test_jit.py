import subprocess
import sys

PROGRAM = """
import sys
from pathlib import Path
from segmentd.core.jit import Loading, kernel
import apart
from parts import step

Loading.cache_dir = Path("cache")

@kernel
def stepped(x: int) -> int:
    return step(x)

print(stepped.is_compiled, apart.doubled.is_compiled, stepped(1), apart.doubled(1))
"""
HELPER = "from segmentd.core.jit import helper\n@helper\ndef step(x):\n    return x + {}\n"
APART = "from segmentd.core.jit import kernel\n@kernel\ndef doubled(x: int):\n    return 2 * x\n"


def test_an_edit_recompiles_what_depends_on_it_and_nothing_else(tmp_path):
    def run(amount):
        (tmp_path / "parts.py").write_text(HELPER.format(amount))
        command = [sys.executable, "-B", "main.py"]
        return subprocess.check_output(command, cwd=tmp_path, text=True).split()

    (tmp_path / "main.py").write_text(PROGRAM)
    (tmp_path / "apart.py").write_text(APART)

    assert run(1) == ["False", "False", "2", "2"]
    assert run(1) == ["True", "True", "2", "2"]
    assert run(5) == ["False", "True", "6", "2"]


def test_a_module_that_an_upgrade_moves_is_compiled_anew(tmp_path):
    for package in "old", "new":
        (tmp_path / package / package).mkdir(parents=True)
        (tmp_path / package / package / "apart.py").write_text(APART)
        program = (
            f"import pathlib, segmentd.core.jit as jit, {package}.apart as apart\n"
            "jit.Loading.cache_dir = pathlib.Path('../cache')\nprint(apart.doubled(4))"
        )
        command = [sys.executable, "-c", program]
        assert subprocess.check_output(command, cwd=tmp_path / package) == b"8\n"
