#!/bin/sh
# Tests that a layer can include its own headers, and none of the layers that it may not use.
# Usage, in src/laptime: layers.sh COMPILER INCLUDE_FOLDERS LAYER FORBIDDEN_LAYER...
set -eu

compiler=$1
export CPATH="$2"
layer=$3
shift 3

# Preprocesses a file that includes one header of a layer.
include_from() {
  header=$(find "$1" -name '*.h' | sort | head -n 1)
  [ -n "$header" ] || { echo "$1 is no layer" >&2; exit 1; }
  echo "#include \"laptime/$header\"" | "$compiler" -std=c++20 -x c++ -E -o /dev/null - 2>&1
}

include_from "$layer"
for other in "$@"; do
  if ! include_from "$other" | grep -q "error: .*laptime/$other/"; then
    echo "$layer can include headers of $other"
    exit 1
  fi
done
if grep -rn '#include "\.\./' "$layer"; then
  echo "A relative path gets around the order of the layers"
  exit 1
fi
