# docs/gazebo.md and docs/field.md say how to use these.
x-simulation: &simulation
  network_mode: none
  shm_size: 2gb
  volumes: ["../runs:/data/runs"]

x-vehicle: &vehicle
  runtime: nvidia
  network_mode: host
  ipc: host
  volumes: ["${AIRFORESIGHT_DATA:-/var/lib/airforesight}:/data"]
  # Fast DDS's shared memory does not cross users, so this must be the user of the camera drivers and the clients.
  user: "${AIRFORESIGHT_USER:-1000:1000}"
  # These groups own a Jetson's GPU devices. 44 is `video` on Ubuntu.
  group_add: [video, "${RENDER_GID:-44}"]
  environment:
    ROS_DOMAIN_ID: "${ROS_DOMAIN_ID:-0}"
    OPENAI_API_KEY: "${OPENAI_API_KEY:-}"
    HOME: /data
  # It is stopped before the agent, through which it leaves PX4 in Hold.
  depends_on: [agent]
  stop_grace_period: 15s
  command: [ros2, launch, airforesight, fly.launch.py, "vehicle:=px4", "model:=/data/model", "params_file:=/data/vehicle.yaml"]

services:
  sitl:
    <<: *simulation
    build: {context: .., dockerfile: docker/sitl.Dockerfile}

  desktop:
    <<: *simulation
    profiles: [desktop]
    runtime: nvidia
    build: {context: .., dockerfile: docker/gpu.Dockerfile}

  jetpack6:
    <<: *vehicle
    profiles: [jetpack6]
    build:
      context: ..
      dockerfile: docker/gpu.Dockerfile
      args:
        BASE: nvcr.io/nvidia/l4t-jetpack:r36.4.0
        ROS_DISTRO: humble
        CUDA_BINDINGS: cuda-python>=12.6.1,<13
        PX4_RELEASE: "${PX4_RELEASE:-1.16}"

  jetpack7:
    <<: *vehicle
    profiles: [jetpack7]
    build:
      context: ..
      dockerfile: docker/gpu.Dockerfile
      args:
        PX4_RELEASE: "${PX4_RELEASE:-1.16}"

  agent:
    profiles: [jetpack6, jetpack7]
    image: "microros/micro-ros-agent:${AGENT_ROS_DISTRO:-jazzy}"
    network_mode: host
    ipc: host
    environment:
      ROS_DOMAIN_ID: "${ROS_DOMAIN_ID:-0}"
    extends: {file: agent.yaml, service: "${PX4_LINK:-serial}"}
