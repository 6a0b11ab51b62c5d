"""The job with one stage in place of the models, which gives the most that they ever could."""

import sys
from pathlib import Path

import numpy as np

from jobs.flink import job
from jobs.topology import Step
from operators.runtime.stage import Stage
from schemas.config import load_config
from schemas.limits import MAX_ID_BYTES

ANSWER_BYTES = 1_045_000
REGIONS = 60_000


class Bulky(Stage):
    """Each event gets the largest answer. One with the id `renew` renews the trends of all regions."""

    def process(self, inputs):
        answers = (b"k" * MAX_ID_BYTES + b"\t" + b"v" * ANSWER_BYTES + b"\n") * len(inputs[0]["rows"])
        regions = range(REGIONS if b"renew" in inputs[0]["text"].tobytes() else 0)
        trends = b"".join(b"%d\t%b\n" % (region, b"t" * 5000) for region in regions)
        return [{"answers": np.frombuffer(answers, np.uint8), "trends": np.frombuffer(trends, np.uint8)}]

    def relearn(self, inputs):
        return []


if __name__ == "__main__":
    job.submit(load_config(Path(sys.argv[-1])), lambda *_: [Step("bulky", 1, lambda _: Bulky())])
