# The result of one perception cycle. The stamp is the capture time of its frames.
std_msgs/Header header
uint32 goal_id

# Where the vehicle was at capture.
geometry_msgs/Point viewpoint

# All tracks of the goal.
Track[] tracks

# x, y and z of one point in each ground cell that the detector scanned in this cycle.
float32[] scanned

# During a search, the type of scenery at some positions, such as "parking lot". The two arrays are parallel.
geometry_msgs/Point[] scene_positions
string[] scene_labels
