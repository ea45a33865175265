# A hold for the parallel gripper of the `gripper` settings, in the frame of the Part that holds this.

# The point between the fingertips. The gripper advances along +Z and closes along Y.
geometry_msgs/Pose pose
# Of the material between the fingers, in metres.
float64 width
# The gap between the fingers with which to approach, in metres. Only that is known to be clear.
float64 opening
# From 0 to 1. It ranks the grasps of one part, and is no probability.
float32 score
