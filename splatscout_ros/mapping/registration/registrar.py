"""Registers frames as they arrive."""

from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from weakref import WeakSet

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Bools, Floats
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.mapping.registration import alignment, graph
from splatscout_ros.mapping.registration.calibration import Calibration
from splatscout_ros.mapping.registration.drift import Drift
from splatscout_ros.mapping.registration.nodes import COLOR, DEPTH, Edge, Node, world_axes
from splatscout_ros.mapping.registration.pyramid import Pyramid, Samples, build_pyramid, take_samples
from splatscout_ros.mapping.registration.report import RegistrationReport

WINDOW = 200  # the latest keyframes, which may still move
REFERENCES = 5  # keyframes that a frame is aligned with
LEAST_OVERLAP = 0.2
LONGEST_WAIT = 12  # keyframes between optimisations
FRAME_GAP = 0.002, 1.0  # seconds between two frames that give a velocity
IMPLAUSIBLE = 10.0  # deviations of the given poses. An alignment that needs more has followed something that moved
LEAST_SEARCH = np.repeat([np.radians(0.7), 0.005], 3)  # the deviations within which two frames are aligned
LOOP_SEARCH = np.repeat([np.radians(0.3), 0.007], 3)  # and those that are added on a moving base
URGENT = 4.0  # deviations by which a fix must be off to be optimised at once
FIX_WORTH = 0.3  # of a keyframe, towards the next optimisation
ROBOT_SHARE = 0.01  # of a keyframe's samples, from which the robot may have pulled its alignments
NEAR = 2.5  # metres within which misfits are reported


@dataclass(frozen=True, eq=False)
class Registered:
    node: Node
    pyramid: Pyramid
    misfit: float | None
    """As `Accuracy.misfit`, for this frame alone. None if it overlaps no keyframe."""
    nearest: Node | None
    """The keyframe that it overlaps most."""


class Registrar:
    """With `correcting` false it only measures. Keyframes that it did not register, as a loaded map's, never move."""

    def __init__(self, correcting: bool) -> None:
        self._learnt = Calibration()
        self.window: deque[Node] = deque(maxlen=WINDOW)
        self.nodes: dict[str, Node] = {}
        """By the name of their keyframe."""
        self._all: WeakSet[Node] = WeakSet()
        self.is_correcting, self.drift = correcting, Drift()
        self._samples: dict[Node, Samples] = {}
        self._last: dict[str, Node] = {}
        self._waiting = 0.0
        self._misfits: deque[tuple[float, float]] = deque(maxlen=WINDOW * REFERENCES)

    def register(
        self, frame: Frame, pyramid: Pyramid, keyframes: Sequence[Keyframe], number: int, rides: bool = True
    ) -> Registered:
        """Pose a frame among the keyframes. Unless its camera `rides` on the base, drift does not concern it."""
        given = np.array(frame.camera.world_from_camera, float)
        node = Node(frame.sensor, number, given, np.zeros(6), np.array([given, given]), stamp=frame.stamp)
        node.odometry = self.drift.odom_from_camera if rides else pose.invert(self.drift.world_from_odom) @ given
        freedom = self._predict(node)
        self._all.add(node)
        if len(known := pyramid.inverse_depth[pyramid.inverse_depth > 0]):
            node.range = float(1 / np.median(known))
        references = [self._node_of(keyframe) for keyframe in overlapping(pyramid, node.poses[DEPTH], keyframes)]
        if self.is_correcting:
            (axes,), is_drifting = world_axes([node]), rides and self.drift.is_estimated
            doubt = is_drifting * axes.T @ self.drift.covariance @ axes
            for reference in references:
                node.edges += self._align(node, pyramid, reference, np.sqrt(np.diag(doubt)) + is_drifting * LOOP_SEARCH)
            twist, left = self._place(node, freedom, doubt)
            if is_drifting:
                self.drift.shift(axes @ twist, axes @ left @ axes.T)
                node.given = self.drift.world_from_camera
        if not rides:
            node.add_fix(given, np.zeros(6))
        elif node.is_firm:
            self.drift.note_firm()
        self._last[frame.sensor] = node
        return Registered(node, pyramid, self._misfit(node, pyramid, references), next(iter(references), None))

    def keep(self, registered: Registered, keyframes: Sequence[Keyframe]) -> None:
        """Note that a frame became the last of `keyframes`."""
        node = self.nodes[keyframes[-1].name] = registered.node
        self._samples[node] = take_samples(registered.pyramid, pose.invert(node.poses[COLOR]) @ node.poses[DEPTH])
        self._keep_only({each.name: self.nodes[each.name] for each in keyframes if each.name in self.nodes})
        self.append(node)

    def append(self, node: Node) -> None:
        """Put a node into the pose graph."""
        if len(self.window) == WINDOW:
            _release(self.window[0])
        self.window.append(node)
        self._waiting += bool(node.edges)

    def waypoint(self, stamp: int, previous: Node) -> Node:
        """A node in the pose graph where the camera is now, for a fix that comes with no frame."""
        given = self.drift.world_from_camera
        node = Node(previous.sensor, previous.number, given, np.zeros(6), np.array([given, given]), stamp=stamp)
        node.odometry, node.submap = self.drift.odom_from_camera, -1
        self._all.add(node)
        self.append(node)
        return node

    def note_fix(self, surprise: float) -> None:
        """A node has a new fix, which is so many deviations from it."""
        self._waiting += LONGEST_WAIT if surprise > URGENT else FIX_WORTH

    def freeze(self, submaps: Collection[int]) -> None:
        """Let go of the keyframes of these submaps."""
        self._keep_only({name: node for name, node in self.nodes.items() if node.submap not in submaps})
        for node in [each for each in self.window if each.submap in submaps]:
            self.window.remove(node)
            _release(node)

    def discard(self, name: str, is_robot: Callable[[Floats], Bools]) -> None:
        """Drop a keyframe's samples whose (N, 3) places in its node's frame show the robot, and what they aligned."""
        if node := self.nodes.get(name):
            old = self._samples[node]
            new = self._samples[node] = Samples(*(each[~is_robot(each[:, :3])] for each in old))
            if len(new.surface) < (1 - ROBOT_SHARE) * len(old.surface):
                node.edges.clear()

    def optimize(self) -> dict[Node, Floats]:
        """If it is due, move the window's keyframes. Gives the (4, 4) similarity for each one's surface."""
        if not self.window or self._waiting < np.clip(len(self.window) // 6, 1, LONGEST_WAIT):
            return {}
        self._waiting, nodes, gain = 0.0, list(self.window), self.calibration.depth_gain
        old, last_given = np.linalg.inv([each.poses[DEPTH] for each in nodes]), nodes[-1].given
        if self.drift.is_estimated:
            self._learnt = graph.optimize_drift(nodes, self._learnt, self.drift)
            self.drift.move(nodes[-1].given @ pose.invert(last_given))
        else:
            self._learnt = graph.optimize(nodes, self._learnt, self.drift.has_odometry)
        stretch = np.diag([*[gain / self.calibration.depth_gain] * 3, 1])
        return {each: each.poses[DEPTH] @ stretch @ was for each, was in zip(nodes, old, strict=True)}

    def move(self, submaps: Mapping[int, Floats], nodes: Mapping[Node, Floats]) -> None:
        """Move these nodes by (4, 4) transforms, and all others as their submaps move."""
        for node in self._all:
            if (motion := nodes.get(node, submaps.get(node.submap))) is not None:
                node.move(motion)

    def align_with(self, keyframe: Keyframe, pyramid: Pyramid, guess: Floats) -> tuple[Floats | None, float]:
        """A frame's `world_from_camera` near a guess, if its depth aligns, and `alignment.correlation` there."""
        earlier = self._node_of(keyframe)
        samples, poses = self._samples[earlier], earlier.poses
        starts, priors = self._relative(np.array([guess, guess]), poses), np.array([3 * LOOP_SEARCH, LEAST_SEARCH])
        depth, color = alignment.align(samples, pyramid, starts, priors)
        aligned = poses[DEPTH] @ pose.invert(depth.transform) if depth.root.any() else None
        return aligned, alignment.correlation(samples, pyramid, color.transform)

    def odometry_of(self, node: Node) -> Floats:
        """(4, 4) its `odom_from_camera`, less the faults that all frames share."""
        return node.odometry @ pose.from_twist(self.calibration.expected([node])[0, DEPTH])

    @property
    def uncertainty(self) -> float:
        """As `Accuracy.bias`."""
        return self.drift.uncertainty if self.drift.is_estimated else self.calibration.uncertainty

    @property
    def calibration(self) -> Calibration:
        """As it is applied to the frames."""
        return self._learnt.applied

    def report(self) -> RegistrationReport:
        return RegistrationReport.of(self._learnt, self._misfits)

    def _keep_only(self, nodes: dict[str, Node]) -> None:
        self.nodes, self._samples = nodes, {each: self._samples[each] for each in nodes.values()}

    def _predict(self, node: Node) -> float:
        """Put a node where it is expected, and say how free it is: a camera that stands still keeps its error."""
        freedom, carried = 1.0, np.zeros((2, 6))
        if not self.is_correcting:
            return 0.0
        if last := self._last.get(node.sensor):
            motion, seconds = pose.twist(pose.invert(last.odometry) @ node.odometry), (node.stamp - last.stamp) / 1e9
            if FRAME_GAP[0] < seconds < FRAME_GAP[1]:
                node.velocity = motion / seconds
                last.velocity = (last.velocity + node.velocity) / 2
            freedom = float(np.clip(np.linalg.norm(motion / self.calibration.deviations[DEPTH]), 0.02, 1))
            before, now = world_axes([last, node])
            kept = 1 - freedom * (1 - self.calibration.correlation)
            carried[DEPTH] = kept * now.T @ before @ self.calibration.surprises([last])[0, DEPTH]
        to_depth, to_color = pose.from_twist(self.calibration.expected([node])[0] + carried)
        node.poses = np.array([node.given @ to_depth, node.given @ to_depth @ to_color])
        return freedom

    def _node_of(self, keyframe: Keyframe) -> Node:
        if keyframe.name not in self.nodes:
            cameras = np.array([keyframe.depth_camera.world_from_camera, keyframe.camera.world_from_camera])
            node = Node(keyframe.sensor, keyframe.number, cameras[DEPTH], np.zeros(6), cameras, submap=keyframe.submap)
            self.nodes[keyframe.name] = node
            self._all.add(node)
            pyramid = build_pyramid(keyframe.camera.intrinsics, keyframe.color(), keyframe.measured_depth())
            self._samples[node] = take_samples(pyramid, keyframe.camera_from_depth)
        return self.nodes[keyframe.name]

    def _relative(self, poses: Floats, earlier: Floats) -> Floats:
        """(..., 4, 4) from an earlier camera to a later one, in the depth's own metres."""
        relative = np.linalg.inv(poses) @ earlier
        relative[..., :3, 3] *= self.calibration.depth_gain
        return relative

    def _align(self, node: Node, pyramid: Pyramid, earlier: Node, doubt: Floats) -> list[Edge]:
        samples, starts = self._samples[earlier], self._relative(node.poses, earlier.poses)
        deviations = self.calibration.deviations + np.array([doubt, np.zeros(6)])
        constraints = alignment.align(samples, pyramid, starts, np.maximum(3 * deviations, LEAST_SEARCH))
        change = pose.twist(constraints[DEPTH].transform @ pose.invert(starts[DEPTH]))
        if np.linalg.norm(change / deviations[DEPTH]) > IMPLAUSIBLE:
            return []
        return [Edge(earlier, kind, each) for kind, each in enumerate(constraints) if each.root.any()]

    def _place(self, node: Node, freedom: float, doubt: Floats) -> tuple[Floats, Floats]:
        """Move a new node alone, to where its edges and its predicted poses agree best.

        `doubt` is the (6, 6) covariance of the drift. Gives the drift's share of that twist, and the doubt left.
        """
        expected = np.diag((freedom * self.calibration.deviations[DEPTH]) ** 2) + doubt
        of_pose, of_color = np.linalg.inv(expected), np.diag(self.calibration.deviations[COLOR] ** -2)
        information = prior = np.block([[of_pose + of_color, -of_color], [-of_color, of_color]])
        predicted, twists = node.poses, np.zeros(12)
        for _ in range(3 if node.edges else 0):
            residuals, slopes = graph.edge_rows([node] * len(node.edges), node.edges, self.calibration.depth_gain)
            kinds = np.eye(2)[[edge.kind for edge in node.edges]]
            rows = (kinds[:, None, :, None] * slopes[:, :, None, :6]).reshape(-1, 12)
            information = rows.T @ rows + prior
            twists -= np.linalg.solve(information, rows.T @ residuals.ravel() + prior @ twists)
            node.poses = predicted @ pose.from_twist(twists.reshape(2, 6))
        gain = doubt @ of_pose
        return gain @ twists[:6], doubt - gain @ (expected - np.linalg.inv(information)[:6, :6]) @ gain.T

    def _misfit(self, node: Node, pyramid: Pyramid, references: Sequence[Node]) -> float | None:
        for earlier, kind, constraint in node.edges:
            if kind == DEPTH:
                given = pose.invert(node.given) @ earlier.given
                registered = self._relative(node.poses[DEPTH], earlier.poses[DEPTH])
                surface = self._samples[earlier].surface
                self._misfits.append(
                    (_shift(surface, constraint.transform, given), _shift(surface, constraint.transform, registered))
                )
        distances = [
            alignment.residuals(self._samples[each], pyramid, self._relative(node.poses[DEPTH], each.poses[DEPTH]))
            for each in references
        ]
        misfits = [1.9 * np.median(each) for each in distances if len(each) > alignment.LEAST_SAMPLES]
        return float(np.median(misfits)) if misfits else None


def _release(node: Node) -> None:
    """It leaves the pose graph, and lets go of the nodes before it."""
    node.edges, node.fixes, node.previous = [], [], None


def _shift(surface: Floats, first: Floats, second: Floats) -> float:
    """Within how many metres along their normals two transforms put nine tenths of the near samples."""
    near = surface[surface[:, 2] < max(NEAR, float(np.median(surface[:, 2]))) + 1e-3][::4]
    shifts = pose.apply(pose.invert(first) @ second, near[:, :3]) - near[:, :3]
    return float(np.sort(np.abs((shifts * near[:, 3:]).sum(axis=1)))[len(near) * 9 // 10])


def overlapping(pyramid: Pyramid, world_from_camera: Floats, keyframes: Sequence[Keyframe]) -> list[Keyframe]:
    """Keyframes that show much of a frame from like directions: the best first, then others far apart in time."""
    (fx, fy, cx, cy), (rows, columns) = pyramid.lens, np.nonzero(pyramid.inverse_depth[8::16, 8::16])
    if not (keyframes and len(rows)):
        return []
    x, y = 16 * columns + 8, 16 * rows + 8
    local = np.column_stack([(x - cx) / fx, (y - cy) / fy, np.ones(len(x))]) / pyramid.inverse_depth[y, x, None]
    points = pose.apply(world_from_camera, local)
    projections = np.array([keyframe.unit_projection for keyframe in keyframes])
    projected = projections[:, :, :3] @ points.T + projections[:, :, 3:]
    overlap = ((projected[:, :2] > 0) & (projected[:, :2] < projected[:, 2:])).all(axis=1).mean(axis=1)
    centre, eyes = points.mean(axis=0), np.array([keyframe.camera.position for keyframe in keyframes])
    likeness = pose.unit(eyes - centre) @ pose.unit(world_from_camera[:3, 3] - centre)
    ratio = np.linalg.norm(eyes - centre, axis=1) / (np.linalg.norm(world_from_camera[:3, 3] - centre) + 1e-9)
    worth = (overlap > LEAST_OVERLAP) * overlap * (0.2 + likeness).clip(0) * np.minimum(ratio, 1 / (ratio + 1e-9))
    chosen: list[Keyframe] = []
    while len(chosen) < REFERENCES and worth.max() > 0:
        row = int(worth.argmax())
        chosen.append(keyframes[row])
        apart = np.abs(np.arange(len(worth)) - row)
        worth = worth * apart / (apart + 3)
    return chosen
