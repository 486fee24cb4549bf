"""ROS 2 nodes. They convert, call and publish, and decide nothing."""
