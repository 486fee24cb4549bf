# Two OAK-D cameras, with depthai_ros_driver's defaults. Select each device with i_mx_id in its params_file.
#   ros2 launch depthai_ros_driver camera.launch.py
#   ros2 launch depthai_ros_driver camera.launch.py name:=down
# Give each camera's pose on the body here or in TF: see docs/cameras.md.
/**:
  ros__parameters:
    cameras: [front, down]
    front_image_topic: /oak/rgb/image_raw
    front_depth_topic: /oak/stereo/image_raw
    down_image_topic: /down/rgb/image_raw
    down_depth_topic: /down/stereo/image_raw
