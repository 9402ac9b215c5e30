# The toolchain file of `make dist`. LAPTIME_TOOLCHAIN is a folder that scripts/toolchain.sh made.
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES LAPTIME_TOOLCHAIN)
set(triple x86_64-conda-linux-gnu)

set(CMAKE_CXX_COMPILER ${LAPTIME_TOOLCHAIN}/bin/${triple}-g++)
set(CMAKE_PREFIX_PATH ${LAPTIME_TOOLCHAIN})

# No symbol of a static library is exported, so none can stand in for that of another package.
# The system's MPI and the tests' libraries may need newer symbols than those that we link with.
set(link_flags -L${LAPTIME_TOOLCHAIN}/link -Xlinker --exclude-libs=ALL -Xlinker --allow-shlib-undefined
  -Xlinker --as-needed -Xlinker --enable-new-dtags)
list(JOIN link_flags " " CMAKE_EXE_LINKER_FLAGS_INIT)
list(JOIN link_flags " " CMAKE_MODULE_LINKER_FLAGS_INIT)

set(LAPTIME_NVCC_FLAGS -ccbin=${CMAKE_CXX_COMPILER} ${link_flags})
# HIP's own headers are among the system's, so those come last.
set(LAPTIME_HIPCC_FLAGS --target=${triple} --gcc-toolchain=${LAPTIME_TOOLCHAIN}
  --sysroot=${LAPTIME_TOOLCHAIN}/${triple}/sysroot -idirafter /usr/include ${link_flags})
