"""The benchmarks, by the names that `splatscout eval` takes. They differ only in reader and metric."""

from splatscout_ros.evaluation.benchmarks import lerf, lounge, partref, scannet, sentences
from splatscout_ros.evaluation.case import Benchmark

BENCHMARKS = {
    benchmark.name: benchmark
    for benchmark in (
        Benchmark("partref", partref.scene_ids, partref.PartRefCase, has_true_masks=True, skips_blocked=True),
        Benchmark("partref-boxes", partref.scene_ids, partref.BoxCase, has_true_masks=True),
        Benchmark("lounge", lounge.scene_ids, lounge.LoungeCase),
        Benchmark("sentences", sentences.scene_ids, sentences.SentencesCase),
        Benchmark("ref-lerf", lerf.scene_ids, lerf.RefLerfCase, by_frame=True),
        Benchmark("gr-lerf", lerf.scene_ids, lerf.LerfCase, by_frame=True),
        Benchmark("causal-lerf", lerf.scene_ids, lerf.LerfCase, by_frame=True),
        Benchmark("gr-scannet", scannet.gr_scene_ids, scannet.GrScanNetCase),
        Benchmark("causal-scannet", scannet.causal_scene_ids, scannet.CausalScanNetCase),
    )
}
