"""The benchmarks, by the names that `splatscout eval` takes. They differ only in reader and metric."""

from splatscout_ros.evaluation.benchmarks import lounge, partref
from splatscout_ros.evaluation.case import Benchmark

BENCHMARKS = {
    benchmark.name: benchmark
    for benchmark in (
        Benchmark("partref", partref.scene_ids, partref.PartRefCase, has_true_masks=True),
        Benchmark("partref-boxes", partref.scene_ids, partref.BoxCase, has_true_masks=True),
        Benchmark("lounge", lounge.scene_ids, lounge.LoungeCase),
    )
}
