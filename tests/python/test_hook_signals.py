"""A signal's handler waits until the hook can bear what it raises."""

import faulthandler
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from laptime._capture.signals import holding_signals


@pytest.fixture
def heard():
    numbers = []
    first = signal.signal(signal.SIGUSR1, lambda number, _: numbers.append(number))
    second = signal.signal(signal.SIGUSR2, signal.default_int_handler)
    yield numbers
    signal.signal(signal.SIGUSR1, first)
    signal.signal(signal.SIGUSR2, second)


def test_each_handler_runs_at_the_end_though_one_raises(heard):
    handler = signal.getsignal(signal.SIGUSR1)

    def pause():
        with holding_signals():
            with holding_signals():
                signal.raise_signal(signal.SIGUSR1)
                signal.raise_signal(signal.SIGUSR2)
            heard.append("end")

    with pytest.raises(KeyboardInterrupt):
        pause()
    assert heard == ["end", signal.SIGUSR1]
    assert signal.getsignal(signal.SIGUSR1) is handler


def test_a_handler_of_native_code_stays(heard, tmp_path):
    with (tmp_path / "stacks").open("w") as file:
        faulthandler.register(signal.SIGUSR1, file)
        with holding_signals():
            pass
        signal.raise_signal(signal.SIGUSR1)
        faulthandler.unregister(signal.SIGUSR1)
    assert "test_a_handler_of_native_code_stays" in (tmp_path / "stacks").read_text()
    assert heard == []


def test_another_thread_holds_nothing(heard):
    handler = signal.getsignal(signal.SIGUSR1)
    look = holding_signals()(signal.getsignal)
    with ThreadPoolExecutor() as pool:
        assert pool.submit(look, signal.SIGUSR1).result() is handler
