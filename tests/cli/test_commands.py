"""The commands' output, exit codes and error messages."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import bench
from bench.cli.result_tables import print_results

LEADING_JSON_KEYS = (
    "model task domain kind level shift status cached loss_id loss_ood gap regret skill vpt"
)
TASK = "a6-*/1-to-2"
FORECASTERS = ["linear", "mean", "nvar", "parrot", "oracle"]
SUBMISSIONS = Path(__file__).parents[2] / "submissions"


def assert_fits_console(output):
    assert 20 < max(map(len, output.splitlines())) <= 100
    assert "…" not in output


def test_installed_command_prints_only_json_even_if_the_adapter_prints(adapter, tmp_path):
    model = adapter("print('noise'); os.write(1, b'more noise')", top="print('at import')")
    executable = Path(sys.executable).with_name("bench")
    command = [executable, "run", "--model", model, "--task", TASK, "--json"]
    process = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, check=True)
    assert "Traceback" not in process.stderr
    (result,) = json.loads(process.stdout)
    assert list(result)[:14] == LEADING_JSON_KEYS.split()
    assert (result["model"], result["status"], result["regret"]) == ("mine", "ok", None)


@pytest.mark.parametrize(
    "command_line",
    [
        pytest.param("run --suite quick --model linear", marks=pytest.mark.slow),
        pytest.param(
            "run --suite quick --model " + " --model ".join(FORECASTERS), marks=pytest.mark.slow
        ),
        f"run --task {TASK} --model " + " --model ".join(FORECASTERS),
        "run --task eeg-sim/imagery-new-run --model bandpower",
        pytest.param("run --suite quick --model bandpower", marks=pytest.mark.slow),
        "list tasks --suite full",
        "list models",
        "list systems",
        "show model timesfm",
        "show system Rossler",
    ],
)
def test_tables_fit_100_columns_without_truncation(run_command, command_line):
    assert_fits_console(run_command(*command_line.split()).out)


@pytest.mark.parametrize("models", [FORECASTERS[:1], FORECASTERS])
@pytest.mark.parametrize("suite", ["core", "core-v1"])
def test_tables_of_the_core_suite_fit_100_columns_without_truncation(models, suite, capsys):
    results = [bench.load_results(SUBMISSIONS / model, suite=suite) for model in models]
    print_results(bench.Results(result for by_model in results for result in by_model))
    assert_fits_console(capsys.readouterr().out)


def test_failed_task_exits_with_1_and_its_error_is_not_parsed_as_markup(run_command, adapter):
    model = adapter("raise ValueError('[/bold] \\x1b[2J')", name="[red]mine")
    output = run_command("run", "--model", model, "--task", TASK, exit_code=1).out
    assert "[red]mine failed on attractor/a6-rossler/1-to-2" in output
    assert "[/bold]" in output
    assert "\x1b" not in output


@pytest.mark.parametrize(
    ("command_line", "message"),
    [
        ("run --model timesfn", "Did you mean 'timesfm'?"),
        ("run --model absent.py", "no adapter file absent.py"),
        ("run --model parrot --set motiv=3", "Did you mean 'motif'?"),
        ("run --model parrot --set motif=-1", "motif: Input should be greater than 0"),
        ("run --model parrot --set motif", "KEY=VALUE"),
        ("run --model mean --precision fp16", "unknown precision"),
        ("check mean --device cuda:99", "'cuda:99' cannot be used"),
        ("run --model mean --device cuda:99 --task a6-*", "'cuda:99' cannot be used"),
        ("run --model mean --seed -1", "the seed must be"),
        ("run --model mean --timeout 0", "the timeout must be"),
        ("run --model mean --out /dev/null/runs", "cannot write to"),
        ("show system Lorentz", "Did you mean 'Lorenz'?"),
        ("show system Lorenz --set roh=3", "Did you mean 'rho'?"),
        ("site --docs-url javascript:alert(1)", "--docs-url must be an http(s) URL"),
        ("check notes.txt", "expected an adapter"),
    ],
)
def test_invalid_input_exits_with_2_and_names_the_cause(run_command, command_line, message):
    assert message in run_command(*command_line.split(), exit_code=2).err


def test_listing_tasks_imports_no_heavy_module():
    script = "import sys, bench.cli.main, bench; bench.list_tasks(); print(*sys.modules)"
    module_names = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "bench.spec.task" in module_names
    assert not {"numpy", "torch", "numba", "pandas", "scipy", "dysts"} & set(module_names)


@pytest.mark.parametrize(
    ("statements", "expected_failures"),
    [
        ("", []),
        ("return held[0]", ["runs"]),
        ("held[:] = np.nan", ["finite"]),
        ("held += context.mean()", ["independent"]),
        ("held[1:] += np.random.default_rng().random() + time.time() % 1", ["repeatable"]),
    ],
)
def test_check_detects_adapter_faults(run_command, adapter, statements, expected_failures):
    output = run_command("check", adapter(statements), "--json", exit_code=len(expected_failures))
    failures = [finding["check"] for finding in json.loads(output.out) if not finding["passed"]]
    assert failures == expected_failures


def test_check_generates_the_data_of_a_task(run_command, task_file):
    valid_task = task_file("noise", {"system": "Lorenz"}, {"sensor": {"lost": "z"}})
    assert "chaotic, 16 windows of x, y" in run_command("check", valid_task).out
    unshifted_task = task_file(
        "attractor", {"system": "Lorenz"}, {"attractor": {"point": [1, 1, 1]}}
    )
    assert "to the same attractor" in run_command("check", unshifted_task, exit_code=2).err


def test_script_without_a_main_guard_gets_a_data_frame(tmp_path):
    (tmp_path / "script.py").write_text(
        "import bench\nframe = bench.run('mean', task='a6-rossler').to_frame()\n"
        "print(len(frame), frame.skill.sum(), frame['severity.system'].sum())"
    )
    assert (
        subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, text=True)
        == "4 0.0 0.0\n"
    )


def test_check_reports_a_model_that_fails_on_the_shortest_context(adapter):
    findings = {finding.check: finding.detail for finding in bench.check(adapter("context[:, -8]"))}
    assert "initial-condition level, forecast failed: IndexError" in findings["short context"]
    assert "short context" not in {finding.check for finding in bench.check(adapter())}


def test_registering_the_commands_imports_no_specification():
    script = "import sys, bench.cli.main; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"pydantic", "yaml", "numpy"}.isdisjoint(modules)
