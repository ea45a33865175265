# Orbbec Gemini and Femto: ros2 launch orbbec_camera gemini_330_series.launch.py
# The driver's depth_registration may be on or off.
/**:
  ros__parameters:
    sensor:
      cameras: ["/camera"]
      color_topic: color/image_raw
      color_info_topic: color/camera_info
      depth_topic: depth/image_raw
      depth_info_topic: depth/camera_info
