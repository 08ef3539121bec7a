"""A program's memory and calls over time, in bounded space."""

from mkltrace.model.profile import Sample

MAX_SAMPLES = 256
_FIRST_STEP_NS = 50_000_000
_MAX_PAUSE_S = 0.5


class History:
    def __init__(self) -> None:
        self.samples: list[Sample] = []
        self._step_ns = _FIRST_STEP_NS

    @property
    def pause_s(self) -> float:
        """Until the next look. Finding a process's children is slow on a large node."""
        return min(self._step_ns / 1e9, _MAX_PAUSE_S)

    @property
    def peak_memory_bytes(self) -> int:
        return max((sample.memory_bytes for sample in self.samples), default=0)

    def add(self, sample: Sample) -> None:
        """Keep one sample for each step of time: the latest, with the step's peak memory."""
        last = self.samples[-1] if self.samples else None
        if last and last.elapsed_ns // self._step_ns == sample.elapsed_ns // self._step_ns:
            self.samples[-1] = sample._replace(memory_bytes=max(last.memory_bytes, sample.memory_bytes))
            return
        self.samples.append(sample)
        if len(self.samples) > MAX_SAMPLES:
            self._double_the_step()

    def _double_the_step(self) -> None:
        finer_samples, self.samples = self.samples, []
        self._step_ns *= 2
        for sample in finer_samples:
            self.add(sample)
