#!/bin/sh
# Builds laptime for the GitHub Action, on a Debian or Ubuntu runner that has none on its PATH.
# Usage: ci-install.sh key             prints "key=HASH" for the cache; nothing if laptime is there
#        ci-install.sh install FOLDER  builds it unless FOLDER has it, and prints FOLDER's whole path
set -eu

source=$(dirname "$0")/..

if [ "$1" = key ]; then
  ! command -v laptime >/dev/null || exit 0
  cd "$source"
  hash=$({
    uname -m
    cat /etc/os-release
    find CMakeLists.txt cmake data python src -type f -print0 | sort -z | xargs -0 sha256sum
  } | sha256sum)
  echo "key=${hash%% *}"
  exit 0
fi

# A program from the cache needs these libraries too.
"$source/scripts/install-packages.sh" build >&2
if [ ! -x "$2/laptime" ]; then
  make -C "$source" CMAKE_FLAGS=-DLAPTIME_BACKENDS=cpu >&2
  install -D "$source/build/laptime" "$2/laptime"
fi
realpath "$2"
