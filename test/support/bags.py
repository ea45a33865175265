"""Bags as someone else's recorder would leave them."""

from rosbags.rosbag2 import CompressionFormat, StoragePlugin, Writer
from support.sensor_scene import START

from splatscout_ros.captures import open_capture
from splatscout_ros.captures.bags import messages
from splatscout_ros.settings.sensor import SensorSettings


def names(prefix):
    images = {"color": f"{prefix}/rgb/image_raw", "depth": f"{prefix}/stereo/depth"}
    infos = {"color_info": f"{prefix}/rgb/camera_info", "depth_info": f"{prefix}/stereo/camera_info"}
    return {"tf": "/tf", "tf_static": "/tf_static", **images, **infos}


def record(path, sent, storage=StoragePlugin.MCAP, compression=None, start=START):
    """A bag of (topic, message) pairs, 10 ms apart."""
    writer = Writer(path, version=9, storage_plugin=storage)
    if compression:
        writer.set_compression(compression, CompressionFormat.ZSTD)
    with writer:
        types = {topic: message.__msgtype__ for topic, message in sent}
        connections = {t: writer.add_connection(t, name, typestore=messages.TYPES) for t, name in types.items()}
        for index, (topic, message) in enumerate(sent):
            writer.write(connections[topic], start + index * 10**7, messages.TYPES.serialize_cdr(message, types[topic]))
    return path


def on_topics(sent, topics):
    return [(topics[role], message) for role, message in sent if role in topics]


def read(path, **settings):
    return list(open_capture(path, SensorSettings(**settings)))
