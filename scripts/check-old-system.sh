#!/bin/sh
# Installs and runs what is in dist/ in a bare Debian 11, which sees nothing else of the checkout.
# Usage, as root, after `make test-all`: check-old-system.sh BUILD ROOT. ROOT is made if it is absent.
set -eu

build=$(realpath "$1")
root=$(realpath -m "$2")
"$(dirname "$0")/install-packages.sh" old-system
[ -d "$root" ] || debootstrap --variant=minbase --include=libcurl4 bullseye "$root"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp dist/* examples/dit-*.json.gz examples/ulysses.tar.zst tests/measure/load/scripted_*.py "$work"
cat >"$work/check.sh" <<'END'
set -eux
/opt/python/bin/python -m venv /tmp/venv
PATH=/tmp/venv/bin:$PATH
pip install --quiet --no-index --find-links . laptime
python -c 'import glob, laptime; print(laptime.diff(*sorted(glob.glob("dit-*"))))' | grep precision
tar -xf laptime-*.tar.gz -C /tmp
python scripted_server.py >/tmp/port &
for laptime in laptime /tmp/laptime-*/bin/laptime; do
  cd /srv
  out=$(mktemp -d)
  $laptime diff dit-* | grep precision
  $laptime compare ulysses.tar.zst >/dev/null
  cd "$out"
  $laptime run -o before --repeats 3 -- python -c pass
  $laptime run -o after --repeats 3 -- python -c 'import time; time.sleep(0.3)'
  $laptime diff before after | grep slower
  $laptime bench --smoke --workloads pack | grep '2 pass'
  $laptime load --base-url "http://127.0.0.1:$(head -n 1 /tmp/port)" --num-prompts 2 \
    --random-input-len 8 --random-output-len 4 >/dev/null
done
END

for version in 3.10 3.15; do
  "$build/python-$version/bin/python" -m pip download --quiet --dest "$work" dist/*.whl
  bwrap --ro-bind "$root" / --dev /dev --proc /proc --tmpfs /tmp --tmpfs /opt \
    --ro-bind "$build/python-$version" /opt/python --ro-bind "$work" /srv --chdir /srv \
    --unshare-pid --unshare-net --clearenv --setenv PATH /usr/bin:/bin --setenv HOME /tmp sh check.sh
  echo "The wheel and the tarball work in Debian 11, with Python $version."
done
