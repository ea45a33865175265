# How a handle's panel moves. Everything is in the frame of the Part or the KnownObject that holds this.

# The part is on nothing that opens.
string NONE="none"
# It slides, as a drawer does.
string PRISMATIC="prismatic"
# It turns, as a door does.
string REVOLUTE="revolute"
# The map does not show which. The other fields then mean nothing.
string UNKNOWN="unknown"

# Judged from how the panel and its handle look.
string SHAPE="shape"
# Fitted to a motion that was seen.
string OBSERVED="observed"

string type "unknown"
# Of unit length. A slide along it, or a right-handed turn about it, opens the panel.
geometry_msgs/Vector3 axis
# A point on the axis.
geometry_msgs/Point origin
# How far it is open, in metres or radians. 0 is shut.
float64 position
# The least and the most `position`.
float64[2] limits
string source "shape"
