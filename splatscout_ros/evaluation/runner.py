"""The one loop over scenes, queries and contestants. Each score is kept as it is made, so a run resumes."""

import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

from PIL import Image

from splatscout_ros.atomic import write_whole
from splatscout_ros.errors import BadInputError, Code
from splatscout_ros.evaluation import keys
from splatscout_ros.evaluation.answer import Answer, Selected, Weighted
from splatscout_ros.evaluation.case import ABSENT, Benchmark, Case, Query, Sources
from splatscout_ros.evaluation.folder import claim
from splatscout_ros.evaluation.maps import SCENE_FIELD, MapSource, SceneMap
from splatscout_ros.evaluation.record import Record, measure
from splatscout_ros.evaluation.report.overlays import query_image
from splatscout_ros.evaluation.report.results import SceneResult, write_results
from splatscout_ros.grounding.toolkit import Toolkit
from splatscout_ros.settings import Settings

PASSING_FAULTS = (Code.VLM_UNAVAILABLE, Code.VLM_CONFIG, Code.CANCELED, Code.OUT_OF_MEMORY, Code.UNKNOWN)
"""They score as failures, but are not kept: the next run tries again."""


class Contestant(Protocol):
    """Whatever answers queries: the product, a baseline, a file or a node."""

    @property
    def name(self) -> str: ...

    @property
    def key(self) -> str:
        """Changes with anything of its own that could change an answer."""

    def answer(self, room: SceneMap, query: Query) -> Answer | None:
        """None leaves the query out of its figures."""


@dataclass(frozen=True)
class Evaluation:
    benchmark: Benchmark
    sources: Sources
    contestants: Sequence[Contestant]
    settings: Settings
    tools: Toolkit
    output: Path
    maps: MapSource
    scenes: Sequence[str] = ()
    """Empty means all."""
    queries: Sequence[str] = ()
    """Empty means all."""
    oracle: str | None = None
    on_record: Callable[[Record], None] = field(default=lambda record: None)

    def run(self) -> dict[str, Any]:
        """Score, write the output folder, and return the values of its JSON file."""
        keys.code_digest(keys.GROUNDING_CODE)  # read now, while the files are those that were imported
        scene_ids = self._scene_ids()
        if unknown := self.queries and self._unknown_queries(scene_ids):
            raise BadInputError(f"no scene of this run has an active query '{min(unknown)}'")
        claim(self.output)
        results = [result for scene_id in scene_ids if (result := self._scene(self._case(scene_id)))]
        names = [contestant.name for contestant in self.contestants]
        return write_results(self.output, self.benchmark, self.oracle, names, results, self.settings)

    def _scene_ids(self) -> list[str]:
        name, labelled = self.benchmark.name, self.benchmark.scene_ids(self.sources)
        if not labelled:
            raise BadInputError(f"{self.sources.labels} holds no {name} labels; docs/evaluation.md gives the layout")
        if unknown := set(self.scenes) - set(labelled):
            raise BadInputError(f"there are no labels for the scene '{min(unknown)}', only for {', '.join(labelled)}")
        chosen = [scene_id for scene_id in labelled if scene_id in (self.scenes or labelled)]
        for folder in (self._case(scene_id).folder for scene_id in chosen):
            if not folder.is_dir():
                raise BadInputError(f"{folder} is missing; --scene names the scenes to score")
        if len(chosen) > 1 and self.maps.splat and SCENE_FIELD not in self.maps.splat:
            raise BadInputError(f"for several scenes, --splat needs {SCENE_FIELD} in its path")
        return chosen

    def _unknown_queries(self, scene_ids: Sequence[str]) -> set[str]:
        return set(self.queries) - {query.qid for scene_id in scene_ids for query in self._case(scene_id).queries}

    def _case(self, scene_id: str) -> Case:
        sources = replace(self.sources, kept=self.output / "kept" / "truth", settings=self.settings)
        return self.benchmark.case(scene_id, sources)

    def _scene(self, case: Case) -> SceneResult | None:
        queries = [query for query in case.queries if not self.queries or query.qid in self.queries]
        if self.queries and not queries:
            return None
        if len({query.qid for query in queries}) < len(queries):
            raise BadInputError(f"two queries of {case.id} have the same qid")
        room = SceneMap(case, self.maps, case.map_settings(self.settings, bool(self.oracle)), self.tools)
        files = keys.files_digest(case.folder, self.sources.labels)
        key = keys.digest(self.benchmark.name, case.id, files, room.key, keys.code_digest(keys.GROUNDING_CODE))
        records = list(self._records(room, queries, key))
        unscored = [record for record in records if record.iou is None and record.role != ABSENT]
        if blocked := sorted({r.qid for r in unscored if r.error == Code.VLM_REFUSED.name}):
            case.notes.append(f"a content filter blocked {', '.join(blocked)}, so they are not in the mean")
        if unseen := sorted({r.qid for r in unscored if r.error != Code.VLM_REFUSED.name}):
            case.notes.append(f"no test frame shows enough of {', '.join(unseen)}, so they are not in the mean")
        return SceneResult(case.id, records, case.notes)

    def _records(self, room: SceneMap, queries: Sequence[Query], key: str) -> Iterator[Record]:
        for query in queries:
            for contestant in self.contestants:
                kept = self.output / "kept" / "scores" / f"{keys.digest(key, contestant.key, query.qid)}.json"
                record = Record.model_validate_json(kept.read_bytes()) if kept.is_file() else None
                if record := record or self._score(room, query, contestant, kept):
                    if record.image:
                        write_whole(self.output / record.image, kept.with_suffix(".jpg").read_bytes())
                    self.on_record(record)
                    yield record

    def _score(self, room: SceneMap, query: Query, contestant: Contestant, kept: Path) -> Record | None:
        if (answer := contestant.answer(room, query)) is None:
            return None
        score = room.case.score(query, answer)
        record = measure(contestant.name, room.case.id, query, answer, score)
        if answer.code == Code.VLM_REFUSED and self.benchmark.skips_blocked:
            record.iou, record.ious, record.right = None, {}, None
        record.depth_from_mesh = isinstance(answer.region, Selected | Weighted) and room.depth_from_mesh
        if (image := query_image(answer, score)) is not None:
            Image.fromarray(image).save(data := io.BytesIO(), "JPEG", quality=88, subsampling=0)
            write_whole(kept.with_suffix(".jpg"), data.getvalue())
            names = map(keys.file_name, (contestant.name, room.case.id, query.qid))
            record.image = "pictures/{}/{}/{}.jpg".format(*names)
        if answer.code not in PASSING_FAULTS:
            write_whole(kept, record.model_dump_json().encode())
        return record
