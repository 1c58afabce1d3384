import pytest

from migrator.verify.outputs import Tolerance, count_numbers, first_difference


@pytest.mark.parametrize(
    ("original", "port"),
    [
        ("loss 0.500001", "loss 0.5000012"),
        ("[ 1.  2.\n  3.]", "[1. 2. 3.]"),
        ("loss 0.0124", "loss 0.0125"),
        ("step 1 (0.31 sec/batch; 410.2 examples/sec)", "step 1 (0.02 sec/batch; 9.9 examples/sec)"),
        ("2019-01-02T03:04:05.678: time= 0.312 in 12ms", "2026-11-12T13:14:15.161: time= 4.5 in 7ms"),
        ("loss 1.1234567891", "loss 1.12345678"),
        ("draw <*>", "draw 7"),
    ],
)
def test_agree(original, port):
    assert first_difference(original, port, Tolerance()) is None


@pytest.mark.parametrize(
    ("original", "port"),
    [
        ("loss 0.5", "loss 0.51"),
        ("count 100000", "count 100001"),
        ("loss 0.5", "loss nan"),
        ("loss 0.5", "loss -0.5"),
        ("loss 0.5", "loss 0.5\nloss 0.4"),
        ("loss 0.5 s = 1", "loss 0.7 s = 1"),
        ("time step 3", "time step 4"),
        ("0.5", "tf.Tensor(0.5, shape=(), dtype=float32)"),
    ],
)
def test_differ(original, port):
    assert first_difference(original, port, Tolerance())


def test_the_tolerance_is_the_users():
    assert first_difference("a\nloss 0.5", "a\nloss 0.51", Tolerance(0.05)) is None
    assert first_difference("a\nloss 0.5000", "a\nloss 0.5001", Tolerance(0, 0)).where == "line 2 of the output"


def test_times_are_not_evidence():
    assert count_numbers("done in 3.2 s") == 0
