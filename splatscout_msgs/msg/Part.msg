# One thing that a query named. Lengths are in metres, and everything is in `header.frame_id`.

# The goal's `target_frame`, stamped with the TF instant that was used when the goal completed.
std_msgs/Header header
# Lower-case letters, digits and underscores: safe as a MoveIt object name. One thing keeps one id, across goals,
# saves and restarts. ~/refresh_part and a goal's `object_id` take it.
string id
string label

# Centre and axes of the oriented box, right-handed. +X is the long side. +Z is the approach: from free space, across
# the long side, towards what carries the part (the drawer for its handle).
geometry_msgs/Pose pose
# Full side lengths of the box along its X, Y and Z.
geometry_msgs/Vector3 size
# False where the shape does not define that axis (a knob has no long side).
bool approach_valid
bool long_axis_valid

# The whole that it belongs to, such as the drawer of a handle, and that whole's box. Empty if none was found.
string parent_id
geometry_msgs/Pose parent_pose
geometry_msgs/Vector3 parent_size
# How the parent opens.
Joint joint
# Best first. Empty if the gripper can hold it nowhere that is seen to be clear.
Grasp[] grasps

# Even samples of the surface, all finite: x y z rgb normal_x normal_y normal_z. Normals point outwards.
# All are float32, but for x y z more than a kilometre from the frame's origin, which are float64.
sensor_msgs/PointCloud2 cloud
# The part with its surroundings. scene_cloud[target_indices] equals `cloud`, bit for bit.
sensor_msgs/PointCloud2 scene_cloud
uint32[] target_indices
GaussianSubset gaussians
# Optical frames (x right, y down, z forward) of the cameras that support the part, best first.
geometry_msgs/Pose[] viewpoints

# The rest is measured evidence, not probabilities.
# When the part was last measured: a quarter of its Gaussians have been seen at this stamp or later.
# For a part without depth, a quarter of its supporting views.
builtin_interfaces/Time last_seen
uint32 supporting_views
# Mean IoU of the rendered part with the masks of the supporting views.
float32 mask_agreement
# The share of the masks' pixels whose measured depth lies on the part. Near 0 if it was carved from its outlines.
float32 depth_support
# How far the views disagree about where it is, in metres. Expect the part within twice that of `pose`.
float32 position_error
