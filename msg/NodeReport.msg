# A node's answer to MissionState. It is repeated, so silence means that the node is gone.
std_msgs/Header header

# The goal that the state refers to.
uint32 goal_id

# One word, from the list in docs/interfaces.md.
string state

# If the state is a fault: its cause and remedy, in one sentence.
string detail
