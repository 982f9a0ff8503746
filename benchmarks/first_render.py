"""What the last of some documents costs a new process. documents.py runs this.

python benchmarks/first_render.py TEMPLATE DATA.json...
"""

import json
import resource
import sys
import time
from pathlib import Path

from engross import documents

_MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


def peak_megabytes():
    """On Linux `ru_maxrss` starts at the parent's peak, so the process's own is read from /proc."""
    status = Path("/proc/self/status")
    if status.exists():
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _MAXRSS_BYTES / 2**20


def main(folder, *files):
    ends = {}
    render = documents.render
    ends["import"] = time.process_time()
    template = documents.Template.load(folder)
    ends["load"] = time.process_time()
    *earlier, last = (Path(file).read_bytes() for file in files)
    for data in earlier:
        documents.measure(render(template, data))
    before = peak_megabytes()
    ends["earlier"] = time.process_time()
    pdf = render(template, last)
    ends["render"] = time.process_time()
    added = peak_megabytes() - before
    documents.measure(pdf)
    ends["measure"] = time.process_time()
    starts = [0, *ends.values()]
    costs = {step: (end - start) * 1000 for (step, end), start in zip(ends.items(), starts, strict=False)}
    print(json.dumps(costs | {"MB": added}))


if __name__ == "__main__":
    main(*sys.argv[1:])
