cmake_minimum_required(VERSION 3.16)
project(splatscout_msgs)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  action/GroundPart.action
  msg/GaussianSubset.msg
  msg/Grasp.msg
  msg/ImageBox.msg
  msg/Joint.msg
  msg/KnownObject.msg
  msg/Part.msg
  msg/Region.msg
  srv/FindPlacement.srv
  srv/ForgetObject.srv
  srv/ListObjects.srv
  srv/LoadMap.srv
  srv/RefreshPart.srv
  srv/SaveMap.srv
  DEPENDENCIES builtin_interfaces geometry_msgs sensor_msgs std_msgs
)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
