# The back ends of `laptime bench`. Each is a module that the core loads at run time, and is built
# only where its tools are found.
set(LAPTIME_BACKENDS "" CACHE STRING
  "Of cpu, mpi, cuda and hip, those to build and to insist on; by default, all that can be built")
set(LAPTIME_BUILT_BACKENDS "" CACHE PATH "Back ends of these sources, to install in place of new ones")
set(LAPTIME_CUDA_TARGETS "80;90a" CACHE STRING "Compute capabilities from 80; others run the first one's PTX")
set(LAPTIME_HIP_TARGETS "" CACHE STRING
  "AMD architectures to insist on; by default, those of gfx90a, gfx942 and gfx950 that hipcc knows")

foreach(list LAPTIME_BACKENDS LAPTIME_CUDA_TARGETS LAPTIME_HIP_TARGETS)
  string(REPLACE "," ";" ${list} "${${list}}")
endforeach()
set(folder ${PROJECT_BINARY_DIR}/laptime-backends)
file(MAKE_DIRECTORY ${folder})
add_custom_target(backends ALL)
add_dependencies(laptime backends)

if(LAPTIME_BUILT_BACKENDS)
  set(folder ${LAPTIME_BUILT_BACKENDS})
endif()
if(SKBUILD)
  install(DIRECTORY ${folder}/ DESTINATION laptime-backends USE_SOURCE_PERMISSIONS)
else()
  install(DIRECTORY ${folder}/ DESTINATION lib/laptime-backends USE_SOURCE_PERMISSIONS)
endif()
if(LAPTIME_BUILT_BACKENDS)
  return()
endif()

# Sets `result` to whether to build a back end, given the variables that must be true for that.
function(laptime_wants result name needs)
  set(${result} OFF PARENT_SCOPE)
  if(LAPTIME_BACKENDS AND NOT name IN_LIST LAPTIME_BACKENDS)
    return()
  endif()
  foreach(found ${ARGN})
    if(NOT ${found} AND LAPTIME_BACKENDS)
      message(FATAL_ERROR "The ${name} back end needs ${needs}")
    elseif(NOT ${found})
      message(STATUS "The ${name} back end is not built: it needs ${needs}")
      return()
    endif()
  endforeach()
  set(${result} ON PARENT_SCOPE)
endfunction()

function(laptime_host_backend name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(backend_${name} MODULE ${sources})
  target_include_directories(backend_${name} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(backend_${name} PRIVATE $<$<CONFIG:Release>:-O3> $<$<CONFIG:Checked>:-O1>
    -ffp-contract=off)
  target_link_libraries(backend_${name} PRIVATE ${ARGN})
  set_target_properties(backend_${name} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${folder} UNITY_BUILD_BATCH_SIZE 0)
  add_dependencies(backends backend_${name})
  laptime_add_alone(backend_${name} FOLDER ${name} SOURCES ${sources})
endfunction()

# The sources in gpu/ and in the vendor's folder, as one unit. CMake's own CUDA and HIP languages
# know neither C++20 nor Debian's layout in all the versions that we support.
function(laptime_gpu_backend name compiler targets)
  file(GLOB sources CONFIGURE_DEPENDS gpu/*.cu ${name}/*.cu)
  list(TRANSFORM sources REPLACE "(.+)" "#include \"\\1\"\n")
  list(JOIN sources "" text)
  set(unit ${CMAKE_CURRENT_BINARY_DIR}/${name}.cu)
  list(JOIN targets " " targets)
  message(STATUS "The ${name} back end is built for ${targets}")
  file(CONFIGURE OUTPUT ${unit} CONTENT "#define LAPTIME_GPU_TARGETS \"${targets}\"\n${text}")
  add_custom_command(OUTPUT ${folder}/${name}.so DEPENDS ${unit} DEPFILE ${unit}.d VERBATIM
    COMMAND ${compiler} -std=c++20 -O3 -shared -MD -MF ${unit}.d -MT ${folder}/${name}.so
            -I${PROJECT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/src -I${CMAKE_CURRENT_SOURCE_DIR}/${name}
            ${ARGN} ${unit} -o ${folder}/${name}.so -ldl
    COMMENT "Building the ${name} back end for ${targets}")
  add_custom_target(backend_${name} DEPENDS ${folder}/${name}.so)
  add_dependencies(backends backend_${name})
endfunction()

pkg_check_modules(hwy QUIET IMPORTED_TARGET libhwy>=1.0.3)
find_path(cblas_INCLUDE_DIR cblas.h PATH_SUFFIXES openblas)
laptime_wants(wanted cpu "Highway 1.0.3 and OpenBLAS" hwy_FOUND cblas_INCLUDE_DIR)
if(wanted)
  laptime_host_backend(cpu PkgConfig::hwy TBB::tbb ${CMAKE_DL_LIBS})
  target_include_directories(backend_cpu SYSTEM PRIVATE ${cblas_INCLUDE_DIR})
  set_source_files_properties(cpu/simd.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endif()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
laptime_wants(wanted mpi MPI MPI_CXX_FOUND)
if(wanted)
  laptime_host_backend(mpi MPI::MPI_CXX)
endif()

find_program(LAPTIME_NVCC nvcc PATHS /usr/local/cuda/bin)
if(LAPTIME_NVCC)
  execute_process(COMMAND ${LAPTIME_NVCC} --version OUTPUT_VARIABLE said)
  string(REGEX MATCH "release (1[2-9]|[2-9][0-9])" nvcc_is_recent "${said}")
endif()
laptime_wants(wanted cuda "nvcc 12 or later" nvcc_is_recent)
if(wanted)
  get_filename_component(toolkit ${LAPTIME_NVCC} REALPATH)
  get_filename_component(toolkit ${toolkit}/../.. ABSOLUTE)
  list(TRANSFORM LAPTIME_CUDA_TARGETS REPLACE "(.+)" "-gencode=arch=compute_\\1,code=sm_\\1" OUTPUT_VARIABLE flags)
  list(GET LAPTIME_CUDA_TARGETS 0 first)
  if(LAPTIME_WERROR)
    list(APPEND flags -Werror=all-warnings)
  endif()
  # In a Python environment, cuBLAS and NCCL may be those that came with PyTorch or JAX.
  # The paths are in a file, since only some versions of nvcc pass their arguments through a shell.
  set(search_path ${CMAKE_CURRENT_BINARY_DIR}/search_path.rsp)
  file(CONFIGURE OUTPUT ${search_path} CONTENT
    "-Wl,-rpath,$ORIGIN/../nvidia/nccl/lib:$ORIGIN/../nvidia/cublas/lib:$ORIGIN/../nvidia/cu13/lib")
  list(APPEND flags -Xcompiler=@${search_path})
  laptime_gpu_backend(cuda ${LAPTIME_NVCC} "${LAPTIME_CUDA_TARGETS}"
    ${LAPTIME_NVCC_FLAGS} ${flags} -gencode=arch=compute_${first},code=compute_${first}
    --expt-relaxed-constexpr -lineinfo -Xcompiler=-fPIC,-fvisibility=hidden,-Wall,-Wno-subobject-linkage
    -L${toolkit}/lib -Xlinker=-rpath,${toolkit}/lib64)
endif()

find_program(LAPTIME_HIPCC hipcc PATHS /opt/rocm/bin)
find_path(rocprim_INCLUDE_DIR rocprim/rocprim.hpp PATHS /opt/rocm/include)
# Where nvcc is installed too, hipcc would hand the work to it.
set(hipcc ${CMAKE_COMMAND} -E env HIP_PLATFORM=amd ${LAPTIME_HIPCC})

# Sets `result` to the targets for which hipcc can compile the matrix instruction that we use.
function(laptime_find_hip_targets result)
  set(targets ${LAPTIME_HIP_TARGETS})
  if(NOT targets)
    set(targets gfx90a gfx942 gfx950)
  endif()
  set(probe ${CMAKE_CURRENT_SOURCE_DIR}/hip/probe.hip)
  set(known "")
  foreach(target ${targets})
    execute_process(COMMAND ${hipcc} --offload-arch=${target} --cuda-device-only -x hip -c ${probe} -o probe.o
      WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} RESULT_VARIABLE status OUTPUT_VARIABLE said ERROR_VARIABLE said)
    if(status EQUAL 0)
      list(APPEND known ${target})
    elseif(LAPTIME_HIP_TARGETS)
      message(FATAL_ERROR "${LAPTIME_HIPCC} cannot build the hip back end for ${target}, which must be an "
        "MI200 or later that this ROCm knows:\n${said}")
    else()
      string(REGEX MATCH "error: [^\n;]*" reason "${said}")
      message(STATUS "The hip back end is not built for ${target}: hipcc says \"${reason}\"")
    endif()
  endforeach()
  set(${result} ${known} PARENT_SCOPE)
endfunction()

laptime_wants(wanted hip "hipcc and rocPRIM" LAPTIME_HIPCC rocprim_INCLUDE_DIR)
if(wanted)
  laptime_find_hip_targets(hip_targets)
  laptime_wants(wanted hip "a hipcc that knows gfx90a, gfx942 or gfx950" hip_targets)
endif()
if(wanted)
  list(TRANSFORM hip_targets PREPEND --offload-arch= OUTPUT_VARIABLE flags)
  if(LAPTIME_WERROR)
    list(APPEND flags -Werror)
  endif()
  laptime_gpu_backend(hip "${hipcc}" "${hip_targets}" ${LAPTIME_HIPCC_FLAGS} ${flags}
    -fPIC -fvisibility=hidden -Wall -Wno-unused-command-line-argument)
endif()
