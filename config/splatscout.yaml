# The settings that a robot most often changes, at their defaults. docs/settings.md lists them all.
/**/splatscout:
  ros__parameters:
    sensor:
      map_frame: map
      # Raw or compressed. A name may also be remapped.
      color_topic: color/image
      color_info_topic: color/camera_info
      depth_topic: depth/image
      depth_info_topic: depth/camera_info
      # Metres around the links of robot_description that are kept out of the map.
      robot_padding: 0.02
    map:
      # Metres. Nearer and farther depth is ignored.
      min_range: 0.15
      max_range: 5.0
    vlm:
      # Empty selects the embedded model, which sends nothing off the machine.
      model: ""
      base_url: ""
    node:
      map_folder: ~/.ros/splatscout/maps
      # Name a map to load it at start, and give a period in seconds to save it as it changes.
      map_name: ""
      autosave_period: 0.0
