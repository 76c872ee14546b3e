"""Fuzzes the parsers: python -m benchmarks.fuzz [TARGET...]

Damaged samples look for crashes. Samples with one part repeated look for hangs, and for time that outgrows the input.
The same seed and rounds try the same inputs. Exits 1 on any finding, and saves its input.
"""

import argparse
import gc
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from benchmarks.fuzz.inputs import Pump, damaged, pump
from benchmarks.fuzz.targets import TARGETS, Target

HANG_SECONDS = 10
SMALL, LARGE = 2_000, 16_000
SUSPECT_SECONDS = 0.004
WORST_GROWTH = 3 * LARGE / SMALL
MAX_FINDINGS = 6


class Hang(BaseException):
    """Not an Exception, so that no parser can swallow it."""


class Fault(NamedTuple):
    kind: str
    """Faults of one kind are reported once."""
    detail: str
    content: bytes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(TARGETS))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=2_000, help="damaged inputs a target; a third as many are pumped")
    options = parser.parse_args()
    if unknown := set(options.targets) - TARGETS.keys():
        parser.error(f"no target {min(unknown)}: choose from {', '.join(TARGETS)}")
    signal.signal(signal.SIGVTALRM, _hang)
    total = 0
    for name in options.targets or TARGETS:
        started, faults = time.process_time(), dict[str, Fault]()
        for fault in _faults(TARGETS[name], Random(f"{name} {options.seed}"), options.rounds):
            if faults.setdefault(fault.kind, fault) is fault:
                print(f"  {name}: {fault.kind} {fault.detail} {_saved(name, fault.content)}", flush=True)
            if len(faults) == MAX_FINDINGS:
                break
        print(f"{name}: {len(faults)} found in {time.process_time() - started:.0f} s of CPU", flush=True)
        total += len(faults)
    return int(total > 0)


def _faults(target: Target, rng: Random, rounds: int) -> Iterator[Fault]:
    for sample in target.samples:
        target.read(sample)  # a sample that is refused would exercise nothing
    for number in range(int(rounds * target.share)):
        content = damaged(rng, target.samples, target.words)
        try:
            _seconds(target, content)
            if number % 3 == 0:
                pumped = pump(rng, target.samples, target.words)
                content = pumped.to(LARGE)
                yield from _outgrows(target, pumped)
        except Hang as error:
            yield Fault(f"hang in {_place(error)}", "", content)
        except Exception as error:  # noqa: BLE001
            yield Fault(f"{type(error).__name__} in {_place(error)}", ascii(str(error)[:100]), content)


def _outgrows(target: Target, pumped: Pump) -> Iterator[Fault]:
    if _seconds(target, pumped.to(SMALL)) < SUSPECT_SECONDS:
        return
    for _ in range(2):  # noise seldom strikes twice
        small, large = (_seconds(target, pumped.to(size)) for size in (SMALL, LARGE))
        if large < WORST_GROWTH * small:
            return
    detail = f"after {pumped.before[-20:]!r}: {small:.3f} s, then {large:.3f} s"
    yield Fault(f"slow on repeated {pumped.unit[:30]!r}", detail, pumped.to(LARGE))


def _seconds(target: Target, content: bytes) -> float:
    gc.disable()
    signal.setitimer(signal.ITIMER_VIRTUAL, HANG_SECONDS)
    started = time.thread_time()
    try:
        target.read(content)
    except target.refusals:
        pass
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        spent = time.thread_time() - started
        gc.enable()
    return spent


def _hang(*_: object) -> None:
    raise Hang


def _place(error: BaseException) -> str:
    ours = [frame for frame in traceback.extract_tb(error.__traceback__) if "/bot/" in frame.filename]
    return f"{ours[-1].filename.rpartition('/bot/')[2]}:{ours[-1].lineno}" if ours else "the target"


def _saved(name: str, content: bytes) -> str:
    with tempfile.NamedTemporaryFile(prefix=f"fuzz-{name}-", delete=False) as file:
        file.write(content)
    return file.name


if __name__ == "__main__":
    sys.exit(main())
