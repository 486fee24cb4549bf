# The XRCE-DDS agent for each kind of link to PX4. compose.yaml selects one by PX4_LINK.
services:
  serial:
    devices: ["${PX4_SERIAL:-/dev/ttyTHS1}:/dev/px4"]
    command: [serial, --dev, /dev/px4, --baudrate, "${PX4_BAUD:-3000000}"]

  ethernet:
    command: [udp4, --port, "${PX4_UDP_PORT:-8888}"]
