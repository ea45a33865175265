"""Language-directed part grounding in Gaussian maps. `splatscout_ros.scout.Scout` is the Python API."""
