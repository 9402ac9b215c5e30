#!/bin/sh
# Installs the missing Debian or Ubuntu packages of each group named.
set -eu

sudo=sudo
if [ "${1:-}" = --no-sudo ]; then
  sudo=false
  shift
fi

is_offered() {
  [ "$(apt-cache show "$1" 2>/dev/null | wc -l)" -gt 0 ]
}

packages_of() {
  case $1 in
    demo) echo g++ cmake ninja-build pkg-config libarchive-dev libboost-dev libcli11-dev \
      libfmt-dev libisal-dev libprotozero-dev libre2-dev libsimdjson-dev libsqlite3-dev \
      libtbb-dev libutf8proc-dev libxxhash-dev libyaml-cpp-dev libzstd-dev nlohmann-json3-dev ;;
    build)
      packages_of demo
      echo libcurl4-openssl-dev libhwy-dev libopenblas-dev libopenmpi-dev openmpi-bin ;;
    ccache) echo ccache libjemalloc2 ;;
    hip) echo hipcc libamdhip64-dev librocprim-dev ;;
    test) echo libgtest-dev librapidcheck-dev gzip openssl python3 sqlite3 zip zsh zstd ;;
    browser) echo chromium fonts-dejavu-core git ;;
    bench) echo gzip python3 time zstd ;;
    clang)
      # Debian keeps the sanitizers and libFuzzer in a package of their own; Ubuntu 22.04 does not.
      echo clang
      if is_offered libclang-rt-dev; then echo libclang-rt-dev; fi ;;
    lint)
      echo clang-format shellcheck
      if is_offered clang-tidy-22; then echo clang-tidy-22; else echo clang-tidy; fi ;;
    old-system) echo bubblewrap debootstrap ;;
    python) echo python3-dev python3-venv ;;
    slurm) echo munge slurm-client slurmctld slurmd ;;
    *) echo "no such group of packages: $1" >&2; exit 2 ;;
  esac
}

missing_of() {
  for group in "$@"; do
    packages=$(packages_of "$group")
    for package in $packages; do
      dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
        printf '%s ' "$package"
    done
  done
}

if ! command -v dpkg-query >/dev/null || ! command -v apt-get >/dev/null; then
  echo "This is not Debian or Ubuntu; going on as if the like of these were installed:" >&2
  missing_of "$@" >&2
  echo >&2
  exit 0
fi

missing=$(missing_of "$@")
[ -n "$missing" ] || exit 0

if [ "$(id -u)" -eq 0 ]; then
  as_root() { "$@"; }
elif command -v "$sudo" >/dev/null && "$sudo" true; then
  as_root() { sudo "$@"; }
else
  printf 'Packages are missing. As root, run:\n  apt-get install %s\n' "$missing" >&2
  exit 1
fi

echo "Installing $missing"
as_root apt-get update -qq || echo "Could not update the package lists; trying the old ones." >&2
# shellcheck disable=SC2046 # each word is a package
as_root env DEBIAN_FRONTEND=noninteractive \
  apt-get install -y -qq --no-install-recommends $(missing_of "$@")
