# ROS 2 and airforesight on one of NVIDIA's images that has TensorRT. compose.yaml names one for each machine.
ARG BASE=nvcr.io/nvidia/tensorrt:25.08-py3
FROM ${BASE}

ARG ROS_DISTRO=jazzy
ENV ROS_DISTRO=${ROS_DISTRO} LANG=C.UTF-8
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
ADD --chmod=644 https://raw.githubusercontent.com/ros/rosdistro/master/ros.key /usr/share/keyrings/ros.gpg
RUN release=$(sed -n 's/^UBUNTU_CODENAME=//p' /etc/os-release) \
    && echo "deb [signed-by=/usr/share/keyrings/ros.gpg] http://packages.ros.org/ros2/ubuntu ${release} main" \
        > /etc/apt/sources.list.d/ros2.list \
    && apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        build-essential python3-colcon-common-extensions python3-dev python3-venv "ros-${ROS_DISTRO}-ros-base" \
        "ros-${ROS_DISTRO}-rosbag2-storage-mcap" \
    && rm -rf /var/lib/apt/lists/*

ARG CUDA_BINDINGS="cuda-bindings>=13,<14"
ARG PX4_RELEASE=1.16
COPY . /opt/airforesight/src
RUN PX4_RELEASE="${PX4_RELEASE}" /opt/airforesight/src/docker/install.sh "${CUDA_BINDINGS}"

# TensorRT plans are kept with the rest, on the volume.
ENV XDG_CACHE_HOME=/data/cache XDG_DATA_HOME=/data ROS_LOG_DIR=/data/log
WORKDIR /data
# On SIGTERM, `ros2 launch` exits at once, and the container is killed before `offboard` hands the vehicle back.
STOPSIGNAL SIGINT
ENTRYPOINT ["/opt/airforesight/src/docker/entrypoint.sh"]
CMD ["airforesight", "fly"]
