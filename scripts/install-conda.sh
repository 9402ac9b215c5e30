#!/bin/sh
# Installs a package from conda-forge into FOLDER, unless PROGRAM is there or on the PATH. Without
# micromamba, it only says so.
# Usage: install-conda.sh FOLDER PROGRAM PACKAGE
set -eu

[ ! -x "$1/bin/$2" ] && ! command -v "$2" >/dev/null || exit 0
if ! command -v micromamba >/dev/null; then
  echo "$2 is not on the PATH, and there is no micromamba to install it with." >&2
  exit 0
fi
micromamba create -q -y -p "$(realpath -m "$1")" --override-channels -c conda-forge "$3"
