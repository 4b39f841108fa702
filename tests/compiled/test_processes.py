"""What only a fresh process can show: the disk cache, Ctrl-C and the terminal."""

import importlib
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import bagwood

PACKAGE = Path(bagwood.__file__).parent
ON_PATH = os.environ | {"PYTHONPATH": str(PACKAGE.parent)}
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals or a pseudo-terminal")


def python(code, env=ON_PATH, **streams):
    command = [sys.executable, "-B", "-c", code]
    return subprocess.run(
        command, env=env, text=True, check=True, stdout=subprocess.PIPE, **streams
    )


@pytest.fixture
def sandbox(tmp_path):
    """A copy of the package's base, with a kernel whose helper is in another file."""
    home = tmp_path / "bagwood"
    shutil.copytree(PACKAGE / "_compiled", home / "_compiled", ignore=lambda *_: ["__pycache__"])
    (home / "toy").mkdir()
    (home / "__init__.py").touch()
    (home / "toy" / "helper.py").write_text("ANSWER = 1")
    (home / "toy" / "main.py").write_text(
        "from .._compiled.jit import kernel\nfrom .helper import ANSWER\n"
        "@kernel\ndef answer():\n    return ANSWER\n"
    )
    env = os.environ | {"PYTHONPATH": str(tmp_path)}
    env.pop("NUMBA_CACHE_DIR", None)
    return home, env


ASK = "from bagwood.toy.main import answer; print(answer(), len(answer.stats.cache_hits))"


def test_the_cache_is_used_until_a_helper_changes(sandbox):
    home, env = sandbox
    assert [python(ASK, env).stdout for _ in range(2)] == ["1 0\n", "1 1\n"]
    (home / "toy" / "helper.py").write_text("ANSWER = 2")
    assert python(ASK, env).stdout == "2 0\n"


@posix_only
@pytest.mark.parametrize("most_bytes", [0, 2048])
def test_a_failed_write_leaves_no_old_code_to_run(sandbox, most_bytes):
    home, env = sandbox
    python(ASK, env)
    (home / "toy" / "helper.py").write_text("ANSWER = 2")
    full = f"from resource import *; setrlimit(RLIMIT_FSIZE, ({most_bytes}, {most_bytes}))\n"
    assert python(full + ASK, env).stdout == "2 0\n"
    assert not list((home / "toy" / "__pycache__").iterdir())
    assert python(ASK, env).stdout == "2 0\n"


def test_a_damaged_cache_is_made_again(sandbox):
    home, env = sandbox
    python(ASK, env)
    (file,) = (home / "toy" / "__pycache__").iterdir()
    whole = file.read_bytes()
    for damaged in b"", whole[:900], whole[:900] + bytes([whole[900] ^ 1]) + whole[901:]:
        file.write_bytes(damaged)
        assert python(ASK, env).stdout == "1 0\n"
    assert python(ASK, env).stdout == "1 1\n"


def test_a_disabled_compiler_is_named(sandbox):
    with pytest.raises(subprocess.CalledProcessError) as failed:
        python(ASK, sandbox[1] | {"NUMBA_DISABLE_JIT": "1"}, stderr=subprocess.PIPE)
    assert "cannot run with NUMBA_DISABLE_JIT" in failed.value.stderr


def test_a_backend_that_cannot_stream_results_works():
    code = """
import joblib
from bagwood.bagging import Processes

with joblib.parallel_config(backend="multiprocessing"):
    print(list(Processes(2).map(abs, [-1, -2, -3])))
"""
    assert python(code).stdout == "[1, 2, 3]\n"


@posix_only
@pytest.mark.parametrize("call", ["answer(0)", "next(Threads(1).map(answer, [0]))"])
def test_ctrl_c_does_not_wait_for_the_compiler(tmp_path, call):
    (tmp_path / "toy.py").write_text(f"""
import os, signal, time
from numba.core import event
from bagwood._compiled.jit import kernel
from bagwood.bagging import Threads

class Deaf(event.TimingListener):
    def on_start(self, _):
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(3600)

@kernel
def answer(x):
    return x

event.register("numba:compile", Deaf())
{call}
""")
    command = [sys.executable, tmp_path / "toy.py"]
    ended = subprocess.run(command, env=ON_PATH, capture_output=True, timeout=120)
    assert ended.returncode == -signal.SIGINT


def test_kernels_run_where_no_folder_is_writable(sandbox):
    home, env = sandbox
    blocked = home / "toy" / "__pycache__"
    blocked.touch()  # A file where a folder is needed stops even root.
    assert (
        python(ASK, env | {"HOME": str(blocked), "XDG_CACHE_HOME": str(blocked)}).stdout == "1 0\n"
    )


def on_a_terminal(code, env=ON_PATH):
    import pty
    import termios

    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    python(code + "\nimport sys; print('end', file=sys.stderr)", env, stderr=terminal)
    shown = b""
    while b"end" not in shown:
        shown += os.read(screen, 4096)
    os.close(screen), os.close(terminal)
    return shown.decode()


@posix_only
def test_compiling_is_announced_once(sandbox):
    assert ["compiling" in on_a_terminal(ASK, sandbox[1]) for _ in range(2)] == [True, False]


@posix_only
def test_long_runs_show_progress_on_a_terminal_only():
    code = (
        "import time, bagwood as bw; bw.bag([1, 2], lambda x: time.sleep(0.1) or 1, n_resamples=30)"
    )
    assert "/30" in on_a_terminal(code)
    assert not python(code, stderr=subprocess.PIPE).stderr


@posix_only
def test_ctrl_c_abandons_a_tree_that_is_still_growing():
    code = """
import signal, threading, numpy as np, bagwood as bw
from bagwood.trees import learner

def grow(*args, real=learner.grow_trees):
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
    while not args[5][0]:  # The stop flag.
        pass
    print("finished" if real(*args) else "abandoned")

model = bw.RandomForestRegressor(1).fit(np.eye(9), np.arange(9))  # Now it is compiled.
learner.grow_trees = grow
model.fit(np.eye(9), np.arange(9))
"""
    with pytest.raises(subprocess.CalledProcessError) as stopped:
        python(code, stderr=subprocess.PIPE, timeout=600)
    assert (stopped.value.returncode, stopped.value.stdout) == (-signal.SIGINT, "abandoned\n")


def test_other_types_and_layouts_compile_nothing_more():
    code = """
import numpy as np, pandas as pd, bagwood as bw
from bagwood.trees.predicting import traversal
from bagwood.trees.growing import grower

X = np.random.default_rng(0).normal(size=(50, 3))
frozen = X.copy()
frozen.flags.writeable = False
frame = pd.DataFrame(X).add_prefix("x").assign(text="a")
tasks = (bw.RandomForestRegressor(5), X[:, 0]), (bw.ExtraTreesClassifier(5), X[:, 0] > 0)
for table in X, X.astype("f4"), np.asfortranarray(X), frozen, frame:
    for model, y in tasks:
        model.fit(table, y, sample_weight=X[:, 1] ** 2).predict(table)
        model.fit(table, y).predict(table[:1])
print(len(grower.grow_trees.signatures), len(traversal.traverse.signatures))
"""
    assert python(code).stdout == "1 1\n"


def test_kernels_call_only_helpers_that_their_cache_watches():
    """A cache goes stale with the kernel's own top-level package and with ``_compiled``."""
    for path in PACKAGE.rglob("*.py"):
        if re.search(r"^@(kernel|inline|subroutine)$", path.read_text("utf-8"), re.MULTILINE):
            parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
            for value in vars(importlib.import_module(".".join(parts))).values():
                if getattr(value, "targetoptions", {}).get("no_cpython_wrapper"):
                    assert value.__module__.split(".")[1] in (parts[1], "_compiled"), path


def test_a_helper_can_print_and_the_collector_is_left_as_it_was(sandbox):
    home, env = sandbox
    (home / "toy" / "main.py").write_text(
        "from .._compiled.jit import inline, kernel\n"
        "@inline\ndef tell(x):\n    print(x)\n@kernel\ndef answer():\n    tell(7)\n"
    )
    code = "import gc; from bagwood.toy.main import answer; answer(); print(gc.isenabled())"
    assert [python(code, env).stdout for _ in range(2)] == ["7\nTrue\n"] * 2


def test_cached_kernels_load_without_the_compiler_s_tables(sandbox):
    code = ASK + "; import sys; print('numba.np.linalg' in sys.modules)"
    assert [python(code, sandbox[1]).stdout for _ in range(2)] == ["1 0\nTrue\n", "1 1\nFalse\n"]
