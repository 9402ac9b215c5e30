#!/bin/sh
# Runs a compiler with jemalloc, which saves Clang a tenth of its time, and GCC a twentieth.
LD_PRELOAD=libjemalloc.so.2 MALLOC_CONF=thp:always exec "$@"
