"""The one path from camera and TF messages to frames. It takes the messages of rclpy and of rosbags alike."""
