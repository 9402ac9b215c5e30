#!/bin/sh
# Makes dist/: a wheel that carries its libraries, and a tarball that needs nothing but a shell.
# Usage: dist.sh BUILD VENV, where BUILD holds a built laptime, and VENV the group "dist".
set -eu

build=$(realpath "$1")
PATH=$(realpath "$2")/bin:$PATH
program=$build/laptime
cpu_backend=$build/laptime-backends/cpu.so
work=$build/dist
rm -rf dist "$work/stage"
mkdir -p dist "$work/stage"

# Those that these files are linked to.
libraries() {
  for file in "$@"; do ldd "$file"; done | grep -o '/[^ ]*' | sort -u
}

# Copies into a folder the licence of the package of each library that standard input names.
add_licences() {
  mkdir -p "$1"
  while read -r library; do
    package=$(dpkg-query -S "*/$(basename "$(realpath "$library")")" 2>/dev/null | sed 's/:.*//;q')
    if [ -f "/usr/share/doc/$package/copyright" ]; then
      cp "/usr/share/doc/$package/copyright" "$1/$package.txt"
    else
      echo "No licence was found for $library; add it before publishing." >&2
    fi
  done
}

# It is linked with BUILD's core, so that the wheel holds the very code that was tested.
make_wheel() {
  compiler=$(sed -n 's/^CMAKE_CXX_COMPILER:[A-Z]*=//p' "$build/CMakeCache.txt")
  CXX=$compiler CMAKE_ARGS=${CMAKE_FLAGS:-} python -m pip wheel . --quiet --no-deps \
    --no-build-isolation --wheel-dir "$work/stage/plain" --config-settings build-dir="$work/wheel" \
    --config-settings cmake.define.LAPTIME_CORE="$build/liblaptime_core.a" \
    --config-settings cmake.define.LAPTIME_BUILT_BACKENDS="$build/laptime-backends"
  # MPI and HIP must be the machine's own.
  auditwheel repair --exclude 'libmpi*' --exclude 'libamdhip64*' \
    --wheel-dir "$work/stage/repaired" "$work"/stage/plain/*.whl 2>"$work/log" ||
    { cat "$work/log" >&2; exit 1; }
  python -m wheel unpack --dest "$work/stage/open" "$work"/stage/repaired/*.whl >/dev/null
  for metadata in "$work"/stage/open/*/*.dist-info; do
    libraries "$program" "$cpu_backend" | add_licences "$metadata/licenses/bundled"
  done
  python -m wheel pack --dest-dir dist "$work"/stage/open/* >/dev/null
}

# The C library and its loader go too, so the host's may be of any age.
make_tarball() {
  name=$("$program" --version | tr ' ' -)-linux-$(uname -m)
  root=$work/stage/$name
  cmake --install "$build" --prefix "$root" --strip >/dev/null
  mkdir -p "$root/lib"
  mv "$root/bin/laptime" "$root/lib/"
  curl=$(pkg-config --variable=libdir libcurl)/libcurl.so.4 # which the program loads by name
  # GPU drivers and MPI ask for these parts of the C library, which must match the rest.
  libc=$(dirname "$(libraries "$program" | grep /libc.so)")
  bundled=$(libraries "$program" "$curl" "$cpu_backend" && echo "$curl" &&
    ls "$libc/libdl.so.2" "$libc/libpthread.so.0" "$libc/librt.so.1")
  for library in $bundled; do cp -L "$library" "$root/lib/"; done
  echo "$bundled" | add_licences "$root/share/doc/laptime/bundled"
  cat >"$root/bin/laptime" <<END
#!/bin/sh
lib=\$(dirname "\$(readlink -f "\$0")")/../lib
exec "\$lib/$(basename "$(libraries "$program" | grep /ld-)")" --library-path "\$lib" "\$lib/laptime" "\$@"
END
  chmod +x "$root/bin/laptime"
  tar -C "$work/stage" --owner=0 --group=0 -czf "dist/$name.tar.gz" "$name"
}

make_wheel
make_tarball
ls dist/*
