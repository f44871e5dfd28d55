"""Show how far a sweep has come, and how long it will take."""

import sys
from collections import Counter

from tqdm import tqdm

LONG_SWEEP_SECONDS = 30  # a shorter one is not announced
BAR_DELAY_SECONDS = 2  # a shorter one shows no bar


class Progress:
    """A progress bar that first announces a long sweep's size and estimated time.

    ``n_configurations`` gives the total for each kind of job.
    """

    def __init__(self, n_configurations: dict[str, int]) -> None:
        self.n_left = Counter(n_configurations)
        self.n_timed: Counter[str] = Counter()
        self.seconds = dict.fromkeys(n_configurations, 0.0)
        self.n_workers = 1
        self.has_estimated = False
        self.bar = tqdm(total=self.n_left.total(), unit="configuration", delay=BAR_DELAY_SECONDS, leave=False)

    def update(self, kind: str, n_configurations: int, seconds: float = 0) -> None:
        """Count finished configurations. The estimate comes as soon as every kind has been timed once."""
        self.n_left[kind] -= n_configurations
        if seconds:
            self.seconds[kind] += seconds
            self.n_timed[kind] += n_configurations

        unfinished_kinds = [name for name, n_left in self.n_left.items() if n_left > 0]
        if not self.has_estimated and all(self.n_timed[name] for name in unfinished_kinds):
            self.has_estimated = True
            self._announce(unfinished_kinds)
        self.bar.update(n_configurations)

    def _announce(self, kinds: list[str]) -> None:
        work_left = sum(self.n_left[kind] * self.seconds[kind] / self.n_timed[kind] for kind in kinds)
        seconds_left = work_left / self.n_workers
        if seconds_left > LONG_SWEEP_SECONDS and not self.bar.disable:
            estimate = tqdm.format_interval(seconds_left)
            message = f"{self.bar.total:,} configurations on {self.n_workers} worker(s): about {estimate}"
            self.bar.write(message, sys.stderr)
