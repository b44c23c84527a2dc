"""Whatever interrupts a run, finished tasks stay valid, and a rerun gives the same results."""

import json
import shutil
import signal
import subprocess
import sys

import psutil
import pytest

import bench
from bench import Result
from bench.utils.filesystem import load_record

TASKS = ["a6-rossler/1-to-2", "a4-duffing/1-to-2"]
BLOCK_IN_SECOND_TASK = """
    if "cos_phase" in sensors.names and not (HERE / "unblocked").exists():
        process = __import__("psutil").Process(os.getsid(0))  # this call runs in a fork of it
        print(process.pid, process.ppid(), file=(HERE / "blocked").open("a"), flush=True)
        time.sleep(600)
"""
BENCH_COMMAND = [sys.executable, "-m", "bench"]


@pytest.fixture
def run_reference(run, dump_results, tmp_path):
    """A function that returns the dumped results of an uninterrupted run."""
    return lambda model, tasks=TASKS: dump_results(run(model, tasks, out=tmp_path / "reference"))


@pytest.fixture
def start_blocked_run(adapter, start_driver, wait_until, tmp_path):
    """A function that starts a driver, and waits until the second task blocks.

    It returns the adapter's path, the driver, and the PID and parent PID of each blocked worker.
    """

    def start_blocked_run(*flags):
        model = adapter(BLOCK_IN_SECOND_TASK)
        driver, log = start_driver(model, TASKS, *flags), model.parent / "blocked"
        wait_until(lambda: log.exists() and log.read_text() and list(tmp_path.rglob("*.json")))
        (model.parent / "unblocked").touch()
        pids = [tuple(map(int, line.split())) for line in log.read_text().splitlines()]
        return model, driver, pids

    return start_blocked_run


@pytest.mark.parametrize(
    "mode",
    [
        "serial",
        pytest.param("jobs", marks=pytest.mark.cluster),
        pytest.param("cluster", marks=pytest.mark.cluster),
    ],
)
@pytest.mark.parametrize("stop_signal", [signal.SIGKILL, signal.SIGINT], ids=["killed", "ctrl-c"])
def test_a_stopped_driver_keeps_its_finished_tasks_and_leaves_no_model_running(
    stop_signal,
    mode,
    request,
    start_blocked_run,
    run,
    run_reference,
    dump_results,
    wait_until,
    has_exited,
):
    settings = {"jobs": 2} if mode == "jobs" else {}
    if mode == "cluster":
        scheduler = request.getfixturevalue("scheduler")
        scheduler.add_workers(1)
        settings = {"cluster": scheduler.address}
    flags = [f"--{key}={value}" for key, value in settings.items()]
    model, driver, blocked_pids = start_blocked_run(*flags)
    driver.send_signal(stop_signal)
    assert "Traceback" not in driver.communicate(timeout=60)[1]
    assert driver.returncode == (130 if stop_signal == signal.SIGINT else -stop_signal)
    wait_until(lambda: all(has_exited(pid) for pid, _ in blocked_pids))
    resumed_results = run(model, TASKS, **settings)
    assert [result.cached for result in resumed_results] == [True, False]
    assert dump_results(resumed_results) == run_reference(model)


@pytest.mark.parametrize(
    "target", ["model process", pytest.param("dask worker", marks=pytest.mark.cluster)]
)
def test_a_killed_worker_does_not_fail_the_run(
    target, request, start_blocked_run, run, run_reference, dump_results
):
    if target == "dask worker":
        scheduler = request.getfixturevalue("scheduler")
        scheduler.add_workers(1)
        model, driver, [(_, dask_worker_pid)] = start_blocked_run(f"--cluster={scheduler.address}")
        psutil.Process(dask_worker_pid).kill()
        scheduler.add_workers(1)
    else:
        model, driver, [(model_pid, _)] = start_blocked_run()
        psutil.Process(model_pid).kill()
    assert "0 failed" in driver.communicate(timeout=120)[1]
    cached_results = run(model, TASKS)
    assert all(result.cached for result in cached_results)
    assert dump_results(cached_results) == run_reference(model)


@pytest.mark.cluster
def test_a_worker_that_dies_with_unfetched_results_does_not_hang_the_run(
    scheduler, adapter, start_driver, wait_until
):
    model = adapter("(HERE / 'started').touch(); time.sleep(1)")
    (worker,) = scheduler.add_workers(1)
    driver = start_driver(model, TASKS, "--cluster", scheduler.address)
    wait_until((model.parent / "started").exists)
    driver.suspend()
    with scheduler.connect() as client:
        wait_until(lambda: any(client.has_what().values()))
        worker.kill()
        wait_until(lambda: not client.nthreads())
        driver.resume()
        # Dask's handshake can fail if another client disconnects at the same time.
        scheduler.add_workers(1)
    assert "0 failed" in driver.communicate(timeout=120)[1]


@pytest.mark.cluster
def test_a_lost_scheduler_is_reported(disposable_scheduler, start_blocked_run, run):
    disposable_scheduler.add_workers(1)
    model, driver, _ = start_blocked_run(f"--cluster={disposable_scheduler.address}")
    disposable_scheduler.process.kill()
    stderr = driver.communicate(timeout=120)[1]
    assert "Traceback" not in stderr
    assert driver.returncode == 2
    assert stderr.splitlines()[-1] == (
        f"error: lost the connection to the scheduler at {disposable_scheduler.address}. "
        "Finished tasks are kept: run the command again."
    )
    assert [result.cached for result in run(model, TASKS)] == [True, False]


@pytest.mark.parametrize("directory_name", ["runs", pytest.param("cache", marks=pytest.mark.slow)])
def test_a_full_disk_is_reported_and_leaves_no_partial_file(
    directory_name, run, run_reference, dump_results, tmp_path, monkeypatch
):
    """The disk is a tmpfs of 700 kB. Its contents are copied out before it is unmounted."""
    if sys.platform != "linux" or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("a tmpfs cannot be mounted here")
    mount_point, tasks = tmp_path / directory_name, ["a3-newton-leipnik", "a6-rossler"]
    mount_point.mkdir()
    if directory_name == "cache":
        monkeypatch.setenv("BENCH_CACHE", str(mount_point))
    script = f'mount -t tmpfs -o size=700k none {mount_point} || exit 77; "$@"; code=$?; '
    script += f"cp -r {mount_point} {mount_point}-copy; exit $code"
    command = [*BENCH_COMMAND, "run", "--model=persistence", f"--out={tmp_path}/runs"]
    command += [f"--task={name}" for name in tasks]
    process = subprocess.run(
        ["unshare", "-rm", "sh", "-c", script, "-", *command], capture_output=True, text=True
    )
    error_line = process.stderr.splitlines()[-1]  # a slow machine prints progress before it
    assert "Traceback" not in process.stderr
    assert process.returncode == 2
    assert error_line.startswith(f"error: {mount_point}")
    assert error_line.endswith("No space left on device. Finished tasks are kept.")

    mount_point.with_name(f"{directory_name}-copy").replace(mount_point)
    written_paths = [path for path in mount_point.rglob("*") if path.is_file()]
    assert written_paths
    for path in written_paths:
        assert load_record(path) or Result.model_validate_json(path.read_text())
    resumed_results = run("persistence", tasks)
    assert any(result.cached for result in resumed_results) or directory_name == "cache"
    assert dump_results(resumed_results) == run_reference("persistence", tasks)


def run_json_command(directory, *arguments):
    """Run `bench ARGUMENTS --json` in `directory`, with `directory / "cache"` as the data cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BENCH_CACHE", str(directory / "cache"))
        output = subprocess.check_output([*BENCH_COMMAND, *arguments, "--json"], cwd=directory)
    return json.loads(output)


RUN_ARGUMENTS = ["run", "--model=linear", f"--task={TASKS[0]}"]


@pytest.fixture(scope="module")
def _finished_run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("finished")
    return directory, run_json_command(directory, *RUN_ARGUMENTS)


@pytest.fixture
def stored_output(_finished_run, tmp_path):
    """The JSON output of a run, whose `runs` and `cache` directories are copied to `tmp_path`."""
    directory, output = _finished_run
    shutil.copytree(directory, tmp_path, dirs_exist_ok=True)
    return output


def flip_bit(content):
    index = min(300, len(content) // 2)
    return content[:index] + bytes([content[index] ^ 1]) + content[index + 1 :]


@pytest.mark.slow
@pytest.mark.parametrize(
    "corrupt",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        flip_bit,
    ],
    ids=["empty", "truncated", "bit flip"],
)
def test_corrupted_files_are_recomputed(corrupt, stored_output, dump_results, tmp_path):
    expected = dump_results(map(Result.model_validate, stored_output))
    for path in [path for path in tmp_path.rglob("*") if path.is_file()]:
        path.write_bytes(corrupt(path.read_bytes()))
    output = run_json_command(tmp_path, *RUN_ARGUMENTS)
    assert dump_results(map(Result.model_validate, output)) == expected
    (result_path,) = (tmp_path / "runs").rglob("*.json")
    assert dump_results([Result.model_validate_json(result_path.read_text())]) == expected
    assert all(map(load_record, (tmp_path / "runs" / "predictions").iterdir()))


@pytest.mark.slow
def test_the_cache_is_measured_and_cleared_without_the_users_files(stored_output, tmp_path):
    cache_directory = tmp_path / "cache"
    record_paths = list(cache_directory.glob("*/*.npz"))
    (cache_directory / "thesis").mkdir()
    (cache_directory / "thesis" / "data.npz").write_text("user data")
    (tmp_path / "runs").rename(cache_directory / "runs")
    expected_size = {
        "folder": str(cache_directory),
        "files": len(record_paths),
        "bytes": sum(path.stat().st_size for path in record_paths),
        "environments": 0,
        "environment_bytes": 0,
    }
    assert record_paths
    assert run_json_command(tmp_path, "cache") == expected_size
    assert run_json_command(tmp_path, "cache", "--clear") == expected_size
    assert run_json_command(tmp_path, "cache")["bytes"] == 0
    assert {path.name for path in cache_directory.iterdir()} == {"thesis", "runs"}
    output = run_json_command(tmp_path, *RUN_ARGUMENTS, "--out=cache/runs")
    assert output == [stored_output[0] | {"cached": True}]


@pytest.mark.parametrize(
    "fault",
    ["np.empty(2**60, bool)", "raise RuntimeError('CUDA out of memory. Tried to allocate 2 GiB')"],
)
def test_a_model_that_runs_out_of_memory_gets_smaller_batches(fault, run, adapter, dump_results):
    limited_results = run(adapter(f"if len(context) > 3: {fault}"))
    assert dump_results(limited_results) == dump_results(run(adapter()))
    (result,) = run(adapter(fault))
    assert result.status == "failed"
    assert "memory" in result.error.casefold()


@pytest.mark.parametrize("jobs", [1, pytest.param(2, marks=pytest.mark.cluster)])
def test_a_model_that_the_kernel_kills_fails_only_its_task(
    jobs, run, adapter, run_reference, dump_results
):
    model = adapter(BLOCK_IN_SECOND_TASK.replace("time.sleep(600)", "os.kill(os.getpid(), 9)"))
    successful, killed = run(model, TASKS, jobs=jobs)
    assert (successful.status, killed.status) == ("ok", "failed")
    assert "possibly because it ran out of memory" in killed.error
    (model.parent / "unblocked").touch()
    assert dump_results(run(model, TASKS, jobs=jobs)) == run_reference(model)


def test_a_task_that_read_two_versions_of_a_file_fails_and_succeeds_on_a_rerun(run, adapter):
    model = adapter(
        """
        if (HERE / "called").exists() and SHIFT:
            os.system(f"echo 0 > {HERE}/shift.txt")
            os.kill(os.getpid(), 9)
        (HERE / "called").touch()
        held += SHIFT
        """,
        top="SHIFT = float((HERE / 'shift.txt').read_text())",
        members="card = ModelCard(name='mine', transductive=True)  # so the first call runs once",
    )
    (model.parent / "shift.txt").write_text("9")
    assert run(model)[0].error == "shift.txt was changed while the model ran"
    assert run(model)[0].gap == run("persistence")[0].gap


def test_the_subprocesses_of_a_crashed_model_are_killed(run, adapter, wait_until, has_exited):
    model = adapter(
        "os.system(f'sleep 600 > /dev/null 2>&1 & echo $! >> {HERE}/pids'); os._exit(1)"
    )
    assert run(model)[0].status == "failed"
    wait_until(lambda: all(map(has_exited, (model.parent / "pids").read_text().split())), 10)


@pytest.mark.slow
def test_concurrent_runs_can_share_an_output_directory_and_a_cache(
    start_driver, run, run_reference, dump_results, tmp_path, monkeypatch
):
    monkeypatch.setenv("BENCH_CACHE", str(tmp_path / "cache"))
    tasks = ["a3-newton-leipnik", "a6-rossler"]
    drivers = [start_driver("linear", tasks, "--json") for _ in range(2)]
    outputs = [json.loads(driver.communicate(timeout=300)[0]) for driver in drivers]
    expected = run_reference("linear", tasks)
    for output in outputs:
        assert dump_results(map(Result.model_validate, output)) == expected
    assert not list(tmp_path.rglob("*.part"))
    assert bench.submit(tmp_path / "runs", tmp_path / "submissions")[0].results == len(expected)
    assert all(result.cached for result in run("linear", tasks))
