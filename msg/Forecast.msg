# The maps that the model imagines. They are level, centred on the vehicle, with its nose toward row 0.
# One that the model's design leaves out is empty.
std_msgs/Header header
geometry_msgs/Pose capture_pose

uint32 cells
float32 cell_m
string[] classes

# Row-major indices into `classes`: the surroundings now, and after the next few waypoints.
uint8[] current_map
uint8[] future_map

# Row-major probability, 0 to 255, that the route crosses each cell.
uint8[] trajectory
