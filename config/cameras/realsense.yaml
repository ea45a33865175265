# Intel RealSense D400: ros2 launch realsense2_camera rs_launch.py
# Depth is registered to colour here, so the driver's align_depth can stay off.
/**:
  ros__parameters:
    sensor:
      cameras: ["/camera/camera"]
      color_topic: color/image_raw
      color_info_topic: color/camera_info
      depth_topic: depth/image_rect_raw
      depth_info_topic: depth/camera_info
