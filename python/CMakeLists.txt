find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind 3 REQUIRED CONFIG)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
# With nanobind's own code in the package nanobind-backend, one module serves every Python from 3.10.
# Spelt with a hyphen, that name would be an expression to clang-tidy.
nanobind_add_module(_core BACKEND_MODULE nanobind_backend BACKEND_PYPI nanobind_backend
  NB_SUPPRESS_WARNINGS NOMINSIZE ${sources})
target_include_directories(_core PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(_core PRIVATE laptime_core rt)  # timers are in librt before glibc 2.34
laptime_add_alone(_core FOLDER . SOURCES ${sources})

if(SKBUILD)
  install(TARGETS _core LIBRARY DESTINATION laptime)
else()
  # With links to the sources beside the module, this folder can go on PYTHONPATH.
  set(package ${CMAKE_CURRENT_BINARY_DIR}/laptime)
  set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
  file(MAKE_DIRECTORY ${package})
  file(CREATE_LINK ../laptime-backends ${CMAKE_CURRENT_BINARY_DIR}/laptime-backends SYMBOLIC)
  file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/laptime laptime/*)
  list(REMOVE_ITEM entries __pycache__)
  foreach(entry ${entries})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/laptime/${entry} ${package}/${entry} SYMBOLIC)
  endforeach()
endif()
