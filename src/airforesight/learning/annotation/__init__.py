"""The paper's offline pipeline, which labels recorded frames for the map losses."""
