# A box, or a point, in one of the colour images that the node has been given.

# That image's own header. A zero stamp means the camera's newest image, and an empty frame_id any camera.
std_msgs/Header header
# The edges, in pixels of the image as it was published: x from the left, y from the top. For a point, x0 == x1 and
# y0 == y1.
float32 x0
float32 y0
float32 x1
float32 y1
