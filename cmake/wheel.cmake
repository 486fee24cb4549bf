# What a pip install needs beyond a colcon one.

# pip would list ament's egg-info folders as second copies of the packages.
install(CODE "
  file(GLOB egg_info \"\${CMAKE_INSTALL_PREFIX}/${PYTHON_INSTALL_DIR}/*.egg-info\")
  file(GLOB_RECURSE bytecode \"\${CMAKE_INSTALL_PREFIX}/*.pyc\")
  file(REMOVE_RECURSE \${egg_info} \${bytecode})")

if(SKBUILD_STATE STREQUAL "editable")
  # A plain path entry follows renamed modules and yields to PYTHONPATH; scikit-build-core's import hook does neither.
  file(WRITE "${PROJECT_BINARY_DIR}/airforesight.pth" "${PROJECT_SOURCE_DIR}/src\n")
  install(FILES "${PROJECT_BINARY_DIR}/airforesight.pth" DESTINATION "${PYTHON_INSTALL_DIR}")
  # rosidl's empty __init__.py would hide the checkout's package.
  install(CODE "file(REMOVE \"\${CMAKE_INSTALL_PREFIX}/${PYTHON_INSTALL_DIR}/airforesight/__init__.py\")")
endif()
