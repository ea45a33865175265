"""python -m benchmarks.next_view ROOMS: provoke refusals, look from the suggested view or a random one, ask again."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks.sites import HELD_OUT, Site, Visit
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.grounding.located import CURABLE
from splatscout_ros.scout import Scout
from splatscout_ros.settings import Settings

from . import judge, refusals
from .camera import RoughCamera
from .refusals import Question, Scenarios
from .restart import resume

ARMS = "suggested", "random"


@dataclass(frozen=True, eq=False)
class Refusal:
    question: Question
    code: str
    views: dict[str, Floats]
    """By arm. Empty if nothing was suggested."""
    open_share: float = 0.0
    is_safe: bool = True
    """Whether every suggested view is truly in open space."""


def main(
    rooms: Annotated[Path, typer.Argument(exists=True, help="The output of `python -m scripts.scenes doors`.")],
    maps: Annotated[Path, typer.Option(help="Holds SCENE.map, or takes the maps that are built.")] = Path("out/maps"),
    output: Annotated[Path, typer.Option(help="Takes the other maps, and the views.")] = Path("out/next-view"),
    scene: Annotated[list[str] | None, typer.Option(help="By default, the held-out rooms.")] = None,
    scenario: Annotated[list[str] | None, typer.Option(help=f"Of {', '.join(refusals.NAMES)}.")] = None,
    every: Annotated[int, typer.Option(min=1, help="Ask about every so many targets.")] = 1,
) -> None:
    if unknown := set(scenario or ()) - set(refusals.NAMES):
        raise typer.BadParameter(f"there is no {min(unknown)}", param_hint="--scenario")
    scout, tallies = Scout(Settings().updated({"goal.trace_megabytes": 0, "goal.timeout": 600})), defaultdict(list)
    output.mkdir(parents=True, exist_ok=True)
    with RoughCamera() as camera:
        for site in (Site(rooms, each) for each in scene or HELD_OUT):
            scenarios = Scenarios(site, _whole_map(site, maps, scout), output, scout, camera)
            for name in scenario or refusals.NAMES:
                refused = list(_refused(getattr(scenarios, name)(every), scout, name))
                for refusal, verdicts in _looked_again(refused, scenarios, name):
                    print(
                        f"{site.scene} {name} {refusal.question.target.path}: {refusal.code} ->", *verdicts, flush=True
                    )
                    for key in ("all", refusal.code, f"{refusal.code}, {name}"):
                        tallies[key].append((refusal, verdicts))
    for key, rows in sorted(tallies.items()):
        print(f"{key}: {len(rows)} refusals; {_summary(rows)}")


def _whole_map(site: Site, maps: Path, scout: Scout) -> Path:
    if not (path := maps / f"{site.scene}.map").is_file():
        room = site.map(maps, scout.settings, scout.tools)
        room.index()
        room.scout.save(path)
    return path


def _refused(questions: Iterable[Question], scout: Scout, name: str) -> Iterator[Refusal]:
    for question in questions:
        scout.load(question.map)
        outcome, target = scout.ground(question.goal), question.target
        print(f"  {name} {target.path}: {judge.verdict(outcome, target)} {outcome.message}", flush=True)
        if outcome.code in CURABLE and not outcome.suggested_views:
            yield Refusal(question, outcome.code.name, {})
        elif outcome.code in CURABLE:
            views, space = outcome.suggested_views, judge.OpenSpace(target.room)
            aim, rng = judge.aim_of(views, target), np.random.default_rng([*f"{name} {target.text}".encode()])
            random, share = space.random_view(aim, float(np.linalg.norm(views[0][:3, 3] - aim)), rng)
            is_safe = bool(space.holds(np.array(views)[:, :3, 3]).all())
            yield Refusal(question, outcome.code.name, dict(zip(ARMS, (views[0], random), strict=True)), share, is_safe)


def _looked_again(refused: list[Refusal], scenarios: Scenarios, name: str) -> Iterator[tuple[Refusal, list[str]]]:
    """Each arm adds one frame to the map that refused."""
    scout, scene = scenarios.scout, scenarios.site.scene

    def folder(refusal: Refusal, arm: str) -> Path:
        return scenarios.folder / "views" / f"{scene}-{name}-{refusal.question.target.path.replace('/', '-')}-{arm}"

    for moved in dict.fromkeys(each.question.moved for each in refused):
        alike = [each for each in refused if each.question.moved == moved]
        paths = {folder(each, arm): view[None] for each in alike for arm, view in each.views.items()}
        scenarios.camera.film(scene, paths, moved=moved)
    for refusal in refused:
        question, verdicts = refusal.question, []
        for arm in refusal.views:
            resume(scout, question.map)
            visit = Visit(question.target, folder(refusal, arm))
            for frame in visit.frames():
                scout.add(frame)
            verdicts.append(judge.verdict(scout.ground(question.after(visit, scout)), question.target))
        yield refusal, verdicts or ["no view"] * len(ARMS)


def _summary(rows: list[tuple[Refusal, list[str]]]) -> str:
    columns = zip(ARMS, zip(*(verdicts for _, verdicts in rows), strict=True), strict=True)
    arms = [f"{arm} {each.count(judge.RIGHT)} right, {each.count(judge.WRONG)} wrong" for arm, each in columns]
    shares, unsafe = [each.open_share for each, _ in rows if each.views], sum(not each.is_safe for each, _ in rows)
    return "; ".join([*arms, f"{np.mean(shares or 0):.0%} of directions open", f"{unsafe} with a view in furniture"])


if __name__ == "__main__":
    typer.run(main)
