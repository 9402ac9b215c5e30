#!/bin/sh
# Makes dist/: a wheel and a tarball, which need glibc 2.28 and carry their other libraries.
# Usage: dist.sh BUILD VENV TOOLCHAIN, where BUILD holds a laptime that TOOLCHAIN built, and VENV
# the group "dist".
set -eu

build=$(realpath "$1")
PATH=$(realpath "$2")/bin:$PATH
toolchain=$(realpath "$3")
work=$build/dist
stage=$work/stage
rm -rf dist "$stage"
mkdir -p dist "$stage"

# The toolchain's libraries that a file is linked to, less those that every system has.
libraries() {
  ldd "$1" | sed -n "s|.* => \($toolchain/.*\) (.*|\1|p" | grep -v -e /libgcc_s. -e /libstdc++. -e /libz.so
}

# Copies into a folder the licence of the package of each file that standard input names.
add_licences() {
  mkdir -p "$1"
  while read -r file; do
    record=$(grep -lF "\"$(realpath --relative-to="$toolchain" "$file")\"" "$toolchain"/conda-meta/*.json)
    case $(basename "$record") in
      libsqlite-*) ;; # It is in the public domain.
      *) cp -R "$toolchain/licences/$(basename "$record" .json)" "$1/" ;;
    esac
  done
}

# It is linked with BUILD's core, so that the wheel holds the very code that was tested.
make_wheel() {
  CMAKE_ARGS=${CMAKE_FLAGS:-} python -m pip wheel . --quiet --no-deps \
    --no-build-isolation --wheel-dir "$stage/plain" --config-settings build-dir="$work/wheel" \
    --config-settings cmake.define.CMAKE_TOOLCHAIN_FILE="$PWD/cmake/portable.cmake" \
    --config-settings cmake.define.LAPTIME_TOOLCHAIN="$toolchain" \
    --config-settings cmake.define.LAPTIME_CORE="$build/liblaptime_core.a" \
    --config-settings cmake.define.LAPTIME_BUILT_BACKENDS="$build/laptime-backends"
  # This fails if a file needs more than the tag allows. MPI and HIP must be the machine's own.
  auditwheel repair --plat manylinux_2_28_x86_64 --only-plat --exclude 'libmpi*' --exclude 'libamdhip64*' \
    --strip --zip-compression-level 0 --wheel-dir "$stage/repaired" "$stage"/plain/*.whl 2>"$work/log" ||
    { cat "$work/log" >&2; exit 1; }
  python -m wheel unpack --dest "$stage" "$stage"/repaired/*.whl >/dev/null
  mv "$stage"/laptime-* "$stage/wheel"

  # The compiler adds its own folder to each search path, and auditwheel mends only some files.
  for backend in "$stage"/wheel/laptime-backends/*.so; do
    patchelf --set-rpath "$(patchelf --print-rpath "$backend" | tr : '\n' | grep -vF "$toolchain" | paste -sd:)" \
      "$backend"
  done

  licences=$(echo "$stage"/wheel/*.dist-info)/licenses/bundled
  {
    libraries "$build/laptime"
    for compiled_in in lib/libarchive.a lib/libyaml-cpp.so.0.7 include/boost/version.hpp \
      include/CLI/CLI.hpp include/nlohmann/json.hpp include/xxhash.h; do
      echo "$toolchain/$compiled_in"
    done
  } | add_licences "$licences"
  for package in libhwy libprotozero; do
    cp "/usr/share/doc/$package-dev/copyright" "$licences/$package.txt"
  done
  python -m wheel pack --dest-dir dist "$stage/wheel" >/dev/null
}

# Copies into a folder libcurl, which the program loads by name, and all that it needs.
add_curl() {
  mkdir "$1"
  # They look for their settings under the toolchain's folder. As many slashes make that the root.
  slashes=$(echo "$toolchain" | LC_ALL=C sed 's|.|/|g')
  for library in $curl_libraries; do
    copy=$1/$(basename "$library")
    LC_ALL=C sed "s|$toolchain|$slashes|g" "$library" >"$copy"
    strip "$copy"
    patchelf --set-rpath "\$ORIGIN" "$copy"
  done
}

# It has the wheel's program, back ends and libraries.
make_tarball() {
  name=$("$build/laptime" --version | tr ' ' -)-linux-x86_64
  root=$stage/$name
  cmake --install "$build" --prefix "$root" >/dev/null
  cp "$stage/wheel/laptime.scripts/laptime" "$root/bin/"
  cp -R "$stage/wheel/laptime.libs" "$stage/wheel/laptime-backends" "$root/lib/"
  patchelf --set-rpath "\$ORIGIN/../lib/laptime.libs:\$ORIGIN/../lib/curl" "$root/bin/laptime"
  curl_libraries="$toolchain/lib/libcurl.so.4
$(libraries "$toolchain/lib/libcurl.so.4")"
  add_curl "$root/lib/curl"
  cp -R "$licences" "$root/share/doc/laptime/"
  echo "$curl_libraries" | add_licences "$root/share/doc/laptime/bundled"
  tar -C "$stage" --owner=0 --group=0 -czf "dist/$name.tar.gz" "$name"
}

make_wheel
make_tarball
ls dist/*
