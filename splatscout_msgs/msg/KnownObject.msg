# A thing that the map remembers. Lengths are in metres, in the frame of the response's header.

# As in Part.
string id
string parent_id
# What it has been asked for as, the latest first.
string[] names
geometry_msgs/Pose pose
geometry_msgs/Vector3 size
Joint joint
builtin_interfaces/Time last_seen
