import os
import subprocess
import sys
import threading
import time

import pytest

from dsep_engine.solvers import compilation
from dsep_engine.values.budget import Budget


@pytest.fixture
def fresh(monkeypatch, tmp_path):
    """A process that has compiled nothing, with its own cache and temporary folders."""
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "tmp"))
    monkeypatch.setattr(compilation, "_in_this_process", threading.Event())
    monkeypatch.setattr(compilation, "cache_folder", compilation.cache_folder.__wrapped__)
    monkeypatch.setattr(compilation, "_announce", (said := []).append)
    return said


def compiler_that(monkeypatch, code):
    started, start = [], subprocess.Popen

    def popen(_, **options):
        started.append(start([sys.executable, "-c", code], **options))
        return started[-1]

    monkeypatch.setattr(subprocess, "Popen", popen)
    return started


def test_the_cache_goes_where_numba_is_told_or_else_to_a_private_folder(fresh, monkeypatch, tmp_path):
    assert compilation.cache_folder().is_relative_to(tmp_path / "cache")
    (tmp_path / "file").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "file"))
    assert compilation.cache_folder().is_relative_to(tmp_path / "tmp")


@pytest.mark.skipif(os.name != "posix" or os.getuid() == 0, reason="needs a folder that cannot be written")
def test_a_cache_in_a_read_only_image_is_used(fresh, tmp_path):
    baked = compilation.cache_folder()
    (baked / "kernel.nbc").write_text("code")
    (baked / "compiled").touch()
    baked.chmod(0o555)
    assert compilation.compiled() and (compilation.cache_folder() / "kernel.nbc").read_text() == "code"
    assert compilation.cache_folder() != baked
    baked.chmod(0o755)


def test_a_compiler_that_dies_is_noticed_and_the_user_told(fresh, monkeypatch):
    compiler_that(monkeypatch, "raise SystemExit(1)")
    assert compilation.wait(Budget(60).wait_until)
    assert "once" in fresh[0] and "happens here" in fresh[1]


def test_a_second_run_waits_for_the_compiler_of_the_first(fresh, monkeypatch):
    from filelock import FileLock

    started = compiler_that(monkeypatch, "")
    with FileLock(compilation.cache_folder() / "lock"):
        assert not compilation.wait(Budget(0.1).wait_until)
    assert not started and len(fresh) == 1


def test_probabilities_wait_only_for_their_own_kernels(fresh):
    from filelock import FileLock

    with FileLock(compilation.cache_folder() / "lock"):
        compilation.mark_sampler()
        assert compilation.wait(Budget(0).wait_until, compilation.SAMPLER)
        assert not compilation.wait(Budget(0).wait_until)


def test_ctrl_c_stops_the_compiler(fresh, monkeypatch):
    def interrupted(_):
        raise KeyboardInterrupt

    started = compiler_that(monkeypatch, "import time; time.sleep(100)")
    with pytest.raises(KeyboardInterrupt):
        compilation.wait(interrupted)
    assert started[0].poll() is not None


def test_caches_unused_for_a_month_are_cleared(fresh):
    old, recent, other = (compilation.cache_folder().with_name(name) for name in ("a" * 16, "b" * 16, "notes"))
    for folder, days in ((old, 40), (recent, 5), (other, 40)):
        folder.mkdir()
        os.utime(folder, (time.time() - days * 86400,) * 2)
    compilation.mark_compiled()
    assert [folder.exists() for folder in (old, recent, other)] == [False, True, True]
