#!/bin/sh
# Installs into FOLDER, from conda-forge, the compiler and the libraries that cmake/portable.cmake
# uses. What they build needs only glibc 2.28 and the libstdc++ of GCC 7, as manylinux_2_28 asks.
# Usage: toolchain.sh FOLDER
set -eu

folder=$(realpath -m "$1")
! cmp -s "$0" "$folder/.made-by" || exit 0
if ! command -v micromamba >/dev/null; then
  echo "A portable build needs micromamba, to install its compiler from conda-forge." >&2
  exit 1
fi
"$(dirname "$0")/install-packages.sh" build

create() {
  micromamba create -y --log-level error --override-channels -c conda-forge -p "$@" >/dev/null
}

echo "Installing a compiler and libraries for glibc 2.28"
rm -rf "$folder"
# Later builds of oneTBB need a new libstdc++. A later RE2 brings Abseil, and SQLite and libcurl ICU.
create "$folder" gxx_impl_linux-64=12 sysroot_linux-64=2.28 \
  tbb-devel=2021.5.0=h924138e_1 re2=2022.06.01 libsqlite=3.50 libcurl=8.18 \
  cli11=2.3 fmt=9.1 libarchive=3.8 libboost-headers=1.82 nlohmann_json=3.11 \
  simdjson=3.10 xxhash=0.8 yaml-cpp-static=0.7 \
  bzip2 gtest isa-l liblzma-devel libutf8proc rapidcheck zlib zstd
create "$folder/old" --no-deps libgcc-ng=7.5 libstdcxx-ng=7.5

# Only the headers of these are used, so Debian's serve.
multiarch=/usr/include/x86_64-linux-gnu
cp -RL /usr/include/protozero "$multiarch/cblas.h" "$multiarch/openblas_config.h" "$folder/include/"
# Debian's Highway asks little of the system, while conda-forge's needs the libgcc of GCC 12.
cp -R /usr/include/hwy "$folder/include/"
cp -P /usr/lib/x86_64-linux-gnu/libhwy.so* "$folder/lib/"
sed "s|^prefix=.*|prefix=$folder|; s|^libdir=.*|libdir=$folder/lib|" /usr/lib/x86_64-linux-gnu/pkgconfig/libhwy.pc \
  >"$folder/lib/pkgconfig/libhwy.pc"
# Debian's Python.h includes a header by way of this folder's name.
ln -s "$multiarch" "$folder/include/"
# GNU libiconv's header would hide that of the C library.
rm "$folder/include/iconv.h"

# As with Red Hat's toolsets, a program shares the system's libstdc++ with all else in its process,
# and holds a private copy of only those functions that an old one lacks. The linker takes a text
# file for a list of libraries.
mkdir "$folder/link"
echo "INPUT(\"$folder/old/lib/libstdc++.so.6\" -l:libstdc++.a)" >"$folder/link/libstdc++.so"
# The linker does not look in Debian's folder, where HIP may be, now or later.
ln -s /usr/lib/x86_64-linux-gnu/libamdhip64.so "$folder/link/"

# These two are linked statically. The shared yaml-cpp needs a new libstdc++, and the shared
# libarchive brings libxml2, ICU and LZO, for formats that laptime does not read.
rm "$folder/lib/libyaml-cpp.so" "$folder/lib/libarchive.so"
# libarchive's tables of ciphers are left empty, since it uses them only once it has a passphrase.
# They would bring an OpenSSL, whose symbols the system's libcurl would take for its own OpenSSL's.
echo 'void *const __archive_cryptor[16], *const __archive_hmac[16];' |
  "$folder/bin/x86_64-conda-linux-gnu-gcc" -fvisibility=hidden -x c -c - -o "$folder/link/no_ciphers.o"
echo "INPUT(\"$folder/link/no_ciphers.o\" -l:libarchive.a -lbz2 -llzma -lz -lzstd)" \
  >"$folder/lib/libarchive.so"

# Licences are only in micromamba's cache, which may be gone by the time of `make dist`.
mkdir "$folder/licences"
sed -n 's/^ *"extracted_package_dir": "\(.*\)",$/\1/p' "$folder"/conda-meta/*.json |
  while read -r package; do
    [ ! -d "$package/info/licenses" ] || cp -R "$package/info/licenses" "$folder/licences/${package##*/}"
  done

cp "$0" "$folder/.made-by"
