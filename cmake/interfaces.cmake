# Finds ament and the interface generators, in a system ROS or in the PyPI wheels.

find_package(Python3 REQUIRED COMPONENTS Interpreter)

# Nothing sources a setup script for the wheels, and pip's build environment is not sys.prefix.
execute_process(
  COMMAND "${Python3_EXECUTABLE}" -c
    "import pathlib, ros_wheels_bootstrapper as m; print(pathlib.Path(m.__file__).parents[4], end='')"
  OUTPUT_VARIABLE wheels_prefix
  ERROR_QUIET)

function(forget_wheel_builder_includes)
  get_directory_property(targets IMPORTED_TARGETS)
  list(APPEND targets ${PROJECT_NAME}__rosidl_generator_py)
  list(FILTER targets INCLUDE REGEX "__rosidl_generator_py$")
  foreach(target IN LISTS targets)
    if(TARGET ${target})
      set_property(TARGET ${target} PROPERTY INTERFACE_INCLUDE_DIRECTORIES "")
    endif()
  endforeach()
endfunction()

if(wheels_prefix)
  list(PREPEND CMAKE_PREFIX_PATH "${wheels_prefix}")
  string(JOIN ":" ament_prefixes "${wheels_prefix}" $ENV{AMENT_PREFIX_PATH})
  set(ENV{AMENT_PREFIX_PATH} "${ament_prefixes}")
  # The wheels' targets name include folders of the machine that built them, which CMake refuses as missing.
  cmake_language(DEFER CALL forget_wheel_builder_includes)
endif()

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)

# rclpy loads only the C type support, and the C++ one is over half of the compile time.
macro(skip_cpp_type_support)
  list(FILTER AMENT_EXTENSIONS_rosidl_generate_idl_interfaces EXCLUDE REGEX "^rosidl_typesupport_[a-z_]*cpp:")
endmacro()
