"""python -m benchmarks.next_view.real DATA: map a few real frames, and add the one nearest each suggestion."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from splatscout_ros.evaluation.answer import Answer
from splatscout_ros.evaluation.benchmarks.sentences import SentencesCase
from splatscout_ros.evaluation.case import Query, Sources
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.grounding.goal import Outcome
from splatscout_ros.grounding.located import CURABLE
from splatscout_ros.perception.scene import Scene
from splatscout_ros.scout import Scout
from splatscout_ros.settings import Settings

from .judge import RIGHT, WRONG
from .restart import resume

METRES_PER_RADIAN = 1.5
"""What a turn of the optical axis counts for, when the nearest frame is chosen."""


def main(
    data: Annotated[Path, typer.Argument(exists=True, help="A folder of captures with labels/sentences.json.")],
    scene: Annotated[list[str], typer.Option(help="The captures.")],
    frames: Annotated[int, typer.Option(min=1, help="About how many are mapped. The rest are withheld.")] = 12,
    every: Annotated[int, typer.Option(min=1, help="Ask every so many of the sentences.")] = 1,
    output: Annotated[Path, typer.Option(help="Takes the maps.")] = Path("out/next-view"),
) -> None:
    scout, tally = Scout(Settings().updated({"goal.trace_megabytes": 0, "goal.timeout": 600})), Counter[str]()
    output.mkdir(parents=True, exist_ok=True)
    for case in (SentencesCase(each, Sources(data, data)) for each in scene):
        withheld = [each for each in case.capture(scout.settings) if isinstance(each, Frame)]
        step, path = max(round(len(withheld) / frames), 2), output / f"real-{case.id}-{frames}.map"
        if not path.is_file():
            scout.reset()
            for frame in withheld[::step]:
                scout.add(frame)
            scout.index()
            scout.save(path)
        del withheld[::step]
        for query in [each for each in case.queries if case.sentences[each.qid].targets][::every]:
            scout.load(path)
            outcome = scout.ground(query.text)
            line = f"{query.qid} {query.text}: {_verdict(case, query, outcome, scout)}"
            if outcome.code in CURABLE and outcome.suggested_views:
                frame, metres, radians = _nearest(withheld, outcome.suggested_views[0])
                resume(scout, path)
                scout.add(frame)
                tally[verdict := _verdict(case, query, scout.ground(query.text), scout)] += 1
                line += f" -> {verdict}, with {frame.name}, {metres:.2f} m and {np.degrees(radians):.0f} degrees off"
            elif outcome.code in CURABLE:
                tally["no view"] += 1
            print(line, flush=True)
    print(f"{tally.total()} refusals:", dict(tally))


def _nearest(frames: Sequence[Frame], view: Floats) -> tuple[Frame, float, float]:
    """With how far it is from a (4, 4) view, and the angle between their axes."""
    metres = np.array([pose.separation(each.camera.world_from_camera, view)[0] for each in frames])
    radians = np.arccos(np.clip([each.camera.forward @ view[:3, 2] for each in frames], -1, 1))
    best = int(np.argmin(metres + METRES_PER_RADIAN * radians))
    return frames[best], float(metres[best]), float(radians[best])


def _verdict(case: SentencesCase, query: Query, outcome: Outcome, scout: Scout) -> str:
    if not outcome.parts:
        return outcome.code.name
    answer = Answer.of_outcome(outcome, Scene(scout.snapshot(), scout.tools.renderer))
    return RIGHT if case.score(query, answer).right else WRONG


if __name__ == "__main__":
    typer.run(main)
