import os
import subprocess
import sys

import pytest

_SCRIPT = """
from threading import get_ident
from segmentd.core.alongside import alongside
print(alongside(get_ident)() != get_ident())
"""


@pytest.mark.parametrize(
    ("threads", "layer", "aside"), [(2, "omp", True), (1, "omp", False), (2, "workqueue", False)]
)
def test_a_second_thread_is_used_only_where_it_is_allowed_and_safe(threads, layer, aside):
    env = os.environ | {"NUMBA_NUM_THREADS": str(threads), "NUMBA_THREADING_LAYER": layer}
    output = subprocess.check_output([sys.executable, "-c", _SCRIPT], env=env, text=True)
    assert output.strip() == str(aside)
