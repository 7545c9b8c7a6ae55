"""Shows a run's progress: a progress bar on standard error, and TensorBoard logs."""

import contextlib
import logging
import sys
import time
from collections.abc import Iterator, Mapping, Sequence

import tensorflow as tf
from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from fnf_tf.utils.files import Path

logger = logging.getLogger(__name__)

_SECONDS_BEFORE_ESTIMATE = 3


class Reporter:
    """Create it with `open_reporter`."""

    def __init__(self, bar: tqdm, writer: tf.summary.SummaryWriter, log_steps: int) -> None:
        self._bar, self._writer, self._log_steps = bar, writer, log_steps
        self._start_time: float | None = None
        self._steps, self._tokens, self._has_estimate = 0, 0.0, False

    def report_steps(self, step: int, results: Sequence[Mapping[str, float]]) -> None:
        """Takes the metrics of each step of one call, of which `step` is the last."""
        if self._start_time is None:
            # The first call compiles, so the speed is measured from the second.
            self._start_time = time.perf_counter()
            self._bar.unpause()
        else:
            self._steps += len(results)
            self._tokens += sum(metrics["tokens"] for metrics in results)
        seconds = time.perf_counter() - self._start_time
        speed = self._tokens / seconds
        losses = {name: value for name, value in results[-1].items() if name.endswith("_loss")}
        self._bar.set_postfix_str(f"{speed:,.0f} tokens/s, {_format_metrics(losses)}", refresh=False)
        self._bar.update(len(results))
        if seconds > _SECONDS_BEFORE_ESTIMATE and not self._has_estimate:
            self._has_estimate = True
            logger.info("Expected duration: %s", tqdm.format_interval((self._bar.total - step) * seconds / self._steps))
        for number, metrics in enumerate(results, step - len(results) + 1):
            if number % self._log_steps == 0 or number == self._bar.total:
                self._write_summaries("train", number, {**metrics, "tokens_per_second": speed})

    def report_validation(self, step: int, metrics: Mapping[str, float], is_best: bool) -> None:
        logger.info("Step %d validation: %s%s", step, _format_metrics(metrics), " (best so far)" * is_best)
        self._write_summaries("validation", step, metrics)

    def _write_summaries(self, split: str, step: int, metrics: Mapping[str, float]) -> None:
        with self._writer.as_default(step):
            for name, value in metrics.items():
                tf.summary.scalar(f"{split}/{name}", value)


@contextlib.contextmanager
def open_reporter(log_directory: Path | None, first_step: int, steps: int, log_steps: int) -> Iterator[Reporter]:
    """With no `log_directory`, as on a worker that is not the chief, there is only the bar."""
    writer = tf.summary.create_file_writer(str(log_directory)) if log_directory else tf.summary.create_noop_writer()
    bar = tqdm(
        total=steps,
        initial=first_step,
        bar_format="{percentage:3.0f}%|{bar}| {n}/{total} steps, {remaining} left{postfix}",
        # A log file gets an occasional line, not one for each step.
        mininterval=0.2 if sys.stderr.isatty() else 30,
        maxinterval=60,
        disable=not logger.isEnabledFor(logging.INFO),
    )
    with contextlib.closing(writer), bar, logging_redirect_tqdm([logging.getLogger("fnf_tf")]):
        yield Reporter(bar, writer, log_steps)


def _format_metrics(metrics: Mapping[str, float]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {value:.4f}" for name, value in metrics.items())
