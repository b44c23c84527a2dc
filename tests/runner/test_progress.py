"""The estimate of the remaining time."""

from bench.runner.progress import ProgressBar


def test_the_remaining_time_includes_the_training_before_a_batch_of_results(monkeypatch, capsys):
    clock = [1.0]
    monkeypatch.setattr("rich.console.monotonic", lambda: clock[0])
    with ProgressBar(is_enabled=True) as bar:
        bar.start("mlp", total=100)
        clock[0] += 300
        for _ in range(20):
            bar.advance(1)
    assert capsys.readouterr().err.splitlines() == [
        "mlp: 10%, 2700 s left",
        "mlp: 20%, 1200 s left",
    ]
