<?xml version="1.0" encoding="UTF-8"?>
<!--
  As fastdds-vehicle.xml, without shared memory, for the processes that exchange no images.
  A process that is killed or frozen while it holds the lock of a shared-memory port blocks each publisher to that
  port for 1 to 2 s at a time, which exceeds PX4's Offboard timeout.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>udp</transport_id>
      <type>UDPv4</type>
    </transport_descriptor>
  </transport_descriptors>

  <participant profile_name="airforesight_vehicle" is_default_profile="true">
    <rtps>
      <useBuiltinTransports>false</useBuiltinTransports>
      <userTransports>
        <transport_id>udp</transport_id>
      </userTransports>
    </rtps>
  </participant>
</profiles>
