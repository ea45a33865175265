# N flat Gaussians of the map, as row-major arrays. In Python: numpy.asarray(subset.means).reshape(-1, 3).

# N x 3 centres, in metres from `origin`.
float32[] means
# N x 4 unit quaternions, x y z w. Local x and y span the plane; z is the normal.
float32[] rotations
# N x 2 standard deviations along local x and y, in metres.
float32[] scales
# N values from 0 to 1.
float32[] opacities
# N x 3 RGB values from 0 to 1.
float32[] colors
# N ids in the result's `map_revision`. Ids are never reused.
# A part that has no depth is carved from its outlines and is not in the map: all its ids are 2^64 - 1.
uint64[] ids
# Zero, unless the part lies more than a kilometre from its frame's origin, as in UTM, where float32 is too coarse.
geometry_msgs/Point origin
