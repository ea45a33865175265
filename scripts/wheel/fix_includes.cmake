# In the PyPI builds of ROS 2, each imported Python generator target names an include folder that does not exist.
function(clear_python_generator_includes)
  get_directory_property(targets IMPORTED_TARGETS)
  list(FILTER targets INCLUDE REGEX "__rosidl_generator_py$")
  set_target_properties(${targets} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "")
endfunction()

cmake_language(DEFER CALL clear_python_generator_includes)
