"""How the hook chooses a program's steps, and which of them it traces."""

import pytest

from laptime._capture import planner
from laptime._capture.framework import RankInfo
from laptime._capture.planner import Plan, Sample
from laptime._capture.ranks import Ranks
from laptime._capture.sources import Election, Priority, Source


def elect(calls, is_measured):
    """Each letter is a call of a small or a large model, or of one of two optimizers."""
    sources = {
        "s": Source(Priority.CALL, "s", None, weight=1),
        "L": Source(Priority.CALL, "L", None, weight=9),
        "o": Source(Priority.OPTIMIZER, "o", None),
        "p": Source(Priority.OPTIMIZER, "p", None),
    }
    election = Election()
    for time, name in enumerate(calls, 1):
        election.note_call(sources[name], time, time, is_measured)
    return election


def samples(milliseconds, sizes=None):
    sizes = sizes or [0] * len(milliseconds)
    return [Sample(n, ms * 10**6, size=sizes[n]) for n, ms in enumerate(milliseconds)]


@pytest.mark.parametrize(
    ("milliseconds", "first"),
    [
        ([10] * 8, 0),
        ([900, 30, 12] + [10] * 8, 3),
        ([10, 10, 700, 10, 800] + [10] * 8, 5),  # it compiles twice more
        ([700] + [10] * 20 + [9000] + [10] * 8, 22),  # it loads its data after a trial
        (([10] * 14 + [200]) * 2 + [10] * 4, 0),  # checkpoints
        ([10] * 7, None),
        ([10] * 10 + [9000], None),
        ([40, 36, 32, 28, 25, 22, 19, 16, 14, 12], None),
    ],
)
def test_steady_steps_follow_the_warm_up(milliseconds, first):
    steady = planner.steady_steps(samples(milliseconds), 8)
    assert (steady and steady[0].number) == first


def test_steps_that_never_get_level_are_taken_in_the_end():
    assert planner.steady_steps(samples([round(9000 * 0.97**n) for n in range(120)]), 30)


@pytest.mark.parametrize(
    ("steps", "plan"),
    [
        (samples([10] * 20), Plan(100, 0, 5)),
        (samples([3000] * 5), Plan(100, 0, 2)),
        (samples([10, 10, 10, 30] * 5), Plan(100, 0, 8)),
        (samples([10, 10, 17, 10, 10, 10, 10, 10, 10, 17]), Plan(100, 0, 5)),  # noise
        (samples([10] * 13 + [35] + [10] * 55 + [2000]), Plan(100, 0, 5)),  # noise and a checkpoint
        (samples(([10] * 89 + [500]) * 2), Plan(174, 0, 5, aim=179)),
        (samples([10] * 21, ([8] * 6 + [512]) * 3), Plan(100, 0, 14)),
        (samples([10] * 21, [512, 8, 8, 512] + [8] * 10 + [512] + [8] * 6), Plan(100, 0, 11)),
        (samples([10] * 20, list(range(20))), Plan(100, 0, 5)),
    ],
)
def test_a_window_holds_each_kind_of_step(steps, plan):
    assert planner.plan_window(steps, 100) == plan


@pytest.mark.parametrize(
    ("milliseconds", "is_outdated"),
    [([10] * 60, False), ([14] * 60, False), ([6] * 60, True), (([10] * 19 + [90]) * 3, True)],
)
def test_a_trace_is_outdated_by_other_steps_but_not_by_its_own_cost(milliseconds, is_outdated):
    assert planner.is_trace_outdated(range(6, 11), 10**7, samples(milliseconds)) == is_outdated


@pytest.mark.parametrize(
    ("calls", "is_measured", "leader"),
    [
        ("sL" * 3, False, "L"),
        ("LLLL" + "sssssssssss", False, "s"),  # an encoder, and then the denoiser
        (("L" + "s" * 8) * 4, False, "L"),
        (("s" * 40 + "L") * 3, True, "s"),
        ("s" * 40 + "L" * 50, True, "L"),  # a loop that prepares, and then the real one
        ("s" * 40 + "L" * 20, True, "s"),  # training, and an evaluation with larger batches
        ("o" * 20 + "p" * 40, True, "p"),
        ("L" * 40 + "o", True, "o"),
        ("ooo" + "L" * 400, False, "o"),
    ],
)
def test_the_step_is_an_update_or_else_the_largest_call_that_repeats(calls, is_measured, leader):
    assert elect(calls, is_measured).leader.name == leader


@pytest.mark.parametrize(
    ("calls", "other_loops", "steps_for_each"),
    [
        ("s" * 40 + "L" * 21, 20, {}),
        ("s" * 21 + "L" * 50, 20, {}),
        ("s" * 21 + "o" * 50, 0, {}),
        ("ooop" * 20 + "o", 0, {"p": 3}),
    ],
)
def test_what_the_steps_leave_out_is_summed_up(calls, other_loops, steps_for_each):
    summary = elect(calls, is_measured=True).summary()
    assert summary == {"other_loops_ns": other_loops, "steps_for_each": steps_for_each}


def test_ranks_take_the_first_proposal_unless_one_is_on_another_host(tmp_path):
    first, second = (Ranks(tmp_path, RankInfo(rank, 2), "loop") for rank in range(2))
    assert first.meet() and second.meet()
    assert second.agree("window", None) is None
    assert first.agree("window", [7, 5]) == second.agree("window", [9, 5]) == [7, 5]
    (tmp_path / "ranks/1").write_text("another-host 12")
    assert not first.meet()
