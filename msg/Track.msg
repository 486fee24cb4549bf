# One object that may match a query of the goal. Positions are in `map`.
uint32 id

# A noun phrase from the instruction, such as "red car".
string query

# cue, candidate, doubtful, rejected or confirmed.
string status

geometry_msgs/Point position
float32 size_m

# The calibrated probability that it matches the query. NaN until a view of it has been verified.
float32 probability

# From 0 to 1, how much a closer view is worth.
float32 priority

# How long before the update's stamp it was last seen, and from where.
float32 age_s
geometry_msgs/Point last_viewpoint

# The best view of a confirmed track, as a PNG file.
uint8[] png
