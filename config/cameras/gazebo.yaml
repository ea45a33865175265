# A Gazebo rgbd_camera sensor with <topic>rgbd_camera</topic>, bridged by ros_gz_bridge together with /clock.
# Set both frames to the link in which the sensor has no offset. Gazebo's cameras look along that link's x.
/**:
  ros__parameters:
    sensor:
      cameras: ["/rgbd_camera"]
      color_topic: image
      color_info_topic: camera_info
      depth_topic: depth_image
      depth_info_topic: camera_info
      color_frame: camera_link
      depth_frame: camera_link
      body_axes: true
      rectified: both
    use_sim_time: true
