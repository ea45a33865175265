# A point, or a box, in space.

# Any TF frame. A zero stamp means the latest transform, and an empty frame_id no region.
std_msgs/Header header
# The centre and the axes.
geometry_msgs/Pose pose
# Full side lengths in metres. All zero for a point.
geometry_msgs/Vector3 size
