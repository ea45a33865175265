# Stereolabs ZED, wrapper 5.1 or later: ros2 launch zed_wrapper zed_camera.launch.py camera_model:=zed2i
# Earlier wrappers name the colour topics rgb/image_rect_color and rgb/camera_info.
/**:
  ros__parameters:
    sensor:
      cameras: ["/zed/zed_node"]
      color_topic: rgb/color/rect/image
      color_info_topic: rgb/color/rect/camera_info
      depth_topic: depth/depth_registered
      depth_info_topic: depth/camera_info
      rectified: both
