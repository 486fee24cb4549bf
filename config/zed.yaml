# Two ZED cameras, with the defaults of zed_wrapper 5.1 or later. Before 5.1, color is rgb/image_rect_color.
#   ros2 launch zed_wrapper zed_camera.launch.py camera_model:=zed2i serial_number:=SERIAL
#   ros2 launch zed_wrapper zed_camera.launch.py camera_model:=zed2i serial_number:=SERIAL camera_name:=down
# Give each camera's pose on the body here or in TF: see docs/cameras.md.
/**:
  ros__parameters:
    cameras: [front, down]
    front_image_topic: /zed/zed_node/rgb/color/rect/image
    front_depth_topic: /zed/zed_node/depth/depth_registered
    down_image_topic: /down/zed_node/rgb/color/rect/image
    down_depth_topic: /down/zed_node/depth/depth_registered
