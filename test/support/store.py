"""For tests of a map's file."""

import multiprocessing


def contents(snapshot):
    keyframes = [
        (
            k.name,
            k.stamp,
            k.camera.intrinsics,
            k.camera.world_from_camera.tolist(),
            k.jpeg.read(),
            k.depth_png.read(),
            k.measured_thumbnail.tolist(),
            k.labels().tobytes(),
            (k.sensor, k.accuracy, k.depth_scale, k.camera_from_depth.tolist()),
        )
        for k in snapshot.keyframes
    ]
    fields = snapshot.map_id, snapshot.revision, snapshot.frame_id, snapshot.newest_stamp, snapshot.next_id
    return fields, snapshot.records.tobytes(), keyframes


def in_a_fork(work):
    process = multiprocessing.get_context("fork").Process(target=work)
    process.start()
    return process
