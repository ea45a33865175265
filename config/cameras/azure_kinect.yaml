# Azure Kinect: ros2 launch azure_kinect_ros_driver driver.launch.py
# Both images are distorted (rational_polynomial). They are undistorted and registered here.
/**:
  ros__parameters:
    sensor:
      cameras: [""]
      color_topic: rgb/image_raw
      color_info_topic: rgb/camera_info
      depth_topic: depth/image_raw
      depth_info_topic: depth/camera_info
