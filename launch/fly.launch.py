"""Starts the stack. With an instruction it flies it at once; otherwise it waits for a `navigate` goal."""

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, Shutdown

from airforesight.files import typed_path
from airforesight.nodes.bringup import INSTRUCTION_VARIABLE, SIMULATORS, Stack
from airforesight.nodes.processes import add_parent_death_signal

ARGUMENTS = [
    DeclareLaunchArgument("vehicle", default_value="sim", description="sim (embedded), gazebo (PX4 SITL) or px4"),
    DeclareLaunchArgument("instruction", default_value="", description="what to find, and which way"),
    DeclareLaunchArgument(
        "model", default_value="", description="a shipped model's name or a folder; grounded, or nano in a town"
    ),
    DeclareLaunchArgument("params_file", default_value="", description="a ROS 2 parameter file"),
    DeclareLaunchArgument("namespace", default_value="", description="the ROS namespace; sim in simulation"),
    DeclareLaunchArgument("seed", default_value="", description="the simulated town, or the start on a site"),
    DeclareLaunchArgument("site", default_value="", description="a LAS or LAZ file, or an OpenDroneMap project"),
    DeclareLaunchArgument(
        "search", default_value="", description="true searches; fallback only if the navigator fails"
    ),
    DeclareLaunchArgument("gui", default_value="", description="true shows Gazebo's window"),
    DeclareLaunchArgument("use_sim_time", default_value="", description="true runs the nodes by the topic clock"),
]


def build_processes(context: LaunchContext) -> list[ExecuteProcess]:
    given = context.launch_configurations
    stack = Stack.plan(
        given["vehicle"],
        instruction=given["instruction"] or None,
        model=given["model"],
        params_file=typed_path(given["params_file"]) if given["params_file"] else None,
        namespace=given["namespace"],
        seed=given["seed"] or None,
        site=typed_path(given["site"]) if given["site"] else None,
        search=given["search"],
        gui=given["gui"],
        use_sim_time=given["use_sim_time"],
    )
    nodes, goal_variables = list(stack.nodes), {}
    if instruction := given["instruction"]:
        nodes.append("goal")
        goal_variables[INSTRUCTION_VARIABLE] = instruction
    return [
        ExecuteProcess(
            # On SIGTERM, SIGQUIT or SIGKILL, `ros2 launch` exits without signalling its children.
            cmd=add_parent_death_signal(stack.command(node)),
            name=node,
            env=stack.environment(node) | goal_variables,
            output="both",
            # If a flight node exits, the others must stay up to stop the vehicle. Without a simulator there is none.
            on_exit=[Shutdown(reason=f"the {node} node exited")] if node in SIMULATORS else None,
        )
        for node in nodes
    ]


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription([*ARGUMENTS, OpaqueFunction(function=build_processes)])
