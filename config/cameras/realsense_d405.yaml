# Intel RealSense D405, with a driver that names its colour image_rect_raw, such as realsense-ros 4.55.
# That image is still distorted. If yours publishes color/image_raw, use realsense.yaml.
/**:
  ros__parameters:
    sensor:
      cameras: ["/camera/camera"]
      color_topic: color/image_rect_raw
      color_info_topic: color/camera_info
      depth_topic: depth/image_rect_raw
      depth_info_topic: depth/camera_info
    map:
      min_range: 0.07
