"""The patrol's TF must have the faults that it claims, and no others."""

from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("trimesh")

from benchmarks.patrol.localisation import LOCALISERS, UPDATE_TICKS
from benchmarks.patrol.route import Route
from benchmarks.patrol.scans import FRAMES, Scan
from benchmarks.patrol.scenario import Scenario
from splatscout_ros.geometry import pose


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def test_tf_has_the_stated_drift_and_localiser_error():
    ring = [np.array([np.cos(angle), np.sin(angle), 0]) for angle in np.linspace(0, 4 * np.pi, FRAMES)]
    poses = np.array([pose.look_at(np.add(out, (0, 0, 1.4)), np.add(2 * out, (0, 0, 1))) for out in ring])
    route = Route([Scan("ring", Path(), np.zeros(3), poses, poses, [["a handle"]] * FRAMES)], 5, True, True)
    scenario = Scenario(route, LOCALISERS["amcl"], seed=0)
    bases, odom = route.bases, scenario.odom_from_base
    kidnap, restart = (visit for visit in route.visits if visit.upset)

    for visit in route.visits:
        true = [route.placements[visit.room] @ poses[route.shots[tick].index] for tick in visit.ticks]
        assert np.allclose((bases @ scenario.base_from_camera)[visit.ticks], true)
    assert len({shot for shot in route.shots.values() if shot}) == sum(len(visit.ticks) for visit in route.visits)

    steps = [(np.linalg.inv(each[:-18]) @ each[18:])[: kidnap.arrival - 18, :2, 3] for each in (bases, odom)]
    lengths, drifts = np.linalg.norm(steps[0], axis=1), np.linalg.norm(steps[1] - steps[0], axis=1)
    assert rms(drifts[lengths > 0.9] / lengths[lengths > 0.9]) == pytest.approx(0.02, rel=0.25)
    assert np.allclose(odom[kidnap.arrival], odom[kidnap.arrival - 1])
    assert np.allclose(odom[restart.arrival], np.eye(4))

    updates = np.flatnonzero(np.diff(scenario.published, axis=0).any(axis=(1, 2))) + 1
    updates = updates[[not scenario.is_lost(tick) for tick in updates]]
    errors = (np.linalg.inv(bases) @ scenario.published @ odom)[updates]
    assert np.diff(updates).min() == UPDATE_TICKS
    assert np.allclose(errors[:, 2], (0, 0, 1, 0))
    assert rms(np.linalg.norm(errors[:, :2, 3], axis=1)) == pytest.approx(0.03, rel=0.1)
    assert np.degrees(rms(errors[:, 1, 0])) == pytest.approx(0.5, rel=0.1)
    assert np.abs(errors[:, :2, 3].mean(axis=0)).max() < 0.004

    for tick in route.shots:
        distance = pose.separation(scenario.map_from_camera(tick), route.cameras[tick])[0]
        assert distance > 1 if scenario.is_lost(tick) else distance < 0.15
