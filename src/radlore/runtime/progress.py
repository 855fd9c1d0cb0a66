"""Progress bars and notices. Library code reports; nothing is shown unless the caller asks."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeAlias

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

Advance: TypeAlias = Callable[[float], None]

log = logging.getLogger("radlore")

_LINE_EVERY_S = 30.0
_display: ContextVar[Progress | None] = ContextVar("display", default=None)


class _Notices(logging.Handler):
    def __init__(self, console: Console) -> None:
        super().__init__()
        self.console = console

    def emit(self, record: logging.LogRecord) -> None:
        self.console.print(record.getMessage(), markup=False, highlight=False, emoji=False, soft_wrap=True)


@contextmanager
def show_progress() -> Iterator[None]:
    """Within this block, show notices and progress on standard error, as the command line does."""
    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    bars = Progress(
        *columns,
        TimeRemainingColumn(),
        TextColumn("left"),
        console=console,
        transient=True,
        redirect_stdout=False,
        refresh_per_second=2,
        speed_estimate_period=600,
        disable=not (console.is_terminal or console.is_jupyter),
    )
    handler, level, token = _Notices(console), log.level, _display.set(bars)
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        with bars:
            yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        _display.reset(token)


@contextmanager
def track(description: str, total: float) -> Iterator[Advance]:
    """Yield a function that records work done. Where bars cannot be drawn, a line is logged now and then."""
    bars = _display.get()
    task = bars.add_task(description, total=total) if bars else None
    started = last_line = time.monotonic()
    done = 0.0

    def advance(amount: float) -> None:
        nonlocal done, last_line
        done += amount
        now = time.monotonic()
        if bars and task is not None and not bars.disable:
            bars.advance(task, amount)
        elif now - last_line > _LINE_EVERY_S and 0 < done < total:
            last_line = now
            left_min = (now - started) * (total - done) / done / 60
            log.info("%s: %.0f%%, about %.1f min left", description, 100 * done / total, left_min)

    try:
        yield advance
    finally:
        if bars and task is not None:
            bars.remove_task(task)
