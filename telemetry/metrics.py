"""Prometheus metrics. Labels are ids and codes, never contract data."""

from prometheus_client import Counter, Gauge, Histogram

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800)

QUEUE_DELAY = Histogram(
    "engross_queue_delay_seconds", "How long a step waited for a worker.", ["step"], buckets=_SECONDS
)
STEP_TIME = Histogram("engross_step_seconds", "How long an attempt took.", ["step"], buckets=_SECONDS)
PEAK_MEMORY = Histogram(
    "engross_peak_memory_bytes",
    "The most memory that an attempt's child process held.",
    ["step"],
    buckets=[2**power for power in range(25, 33)],
)
OUTPUT_SIZE = Histogram(
    "engross_output_bytes", "The size of a PDF.", ["step"], buckets=[4**power for power in range(7, 15)]
)
PAGES = Histogram("engross_pages", "Pages in a contract.", buckets=(1, 2, 3, 4, 6, 10, 20, 50, 200, 1000))
ATTEMPTS = Counter("engross_attempts", "Attempts by how they ended.", ["step", "outcome"])
FAILURES = Counter("engross_failures", "Jobs that failed.", ["school", "template", "version", "code"])
CERTIFICATE_DAYS = Gauge("engross_certificate_days_left", "Days until a signing key expires.", ["owner"])
