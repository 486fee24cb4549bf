# Two RealSense D400 cameras, with realsense2_camera's defaults. Depth need not be aligned to color.
#   ros2 launch realsense2_camera rs_launch.py serial_no:=_SERIAL
#   ros2 launch realsense2_camera rs_launch.py serial_no:=_SERIAL camera_name:=down
# Give each camera's pose on the body here or in TF: see docs/cameras.md.
/**:
  ros__parameters:
    cameras: [front, down]
    front_image_topic: /camera/camera/color/image_raw
    front_depth_topic: /camera/camera/depth/image_rect_raw
    down_image_topic: /camera/down/color/image_raw
    down_depth_topic: /camera/down/depth/image_rect_raw
