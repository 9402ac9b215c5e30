#!/bin/sh
# Makes a Python environment in FOLDER, and installs the missing packages of each group named.
# Usage: python-env.sh FOLDER GROUP...
set -eu

export PIP_ROOT_USER_ACTION=ignore
folder=$1
shift

packages_of() {
  case $1 in
    test) echo 'nanobind~=3.1' nanobind-backend fsspec numpy pandas pytest pytest-timeout PyYAML ;;
    lint) echo 'mypy~=2.5' 'ruff~=0.17.0' pandas-stubs types-PyYAML ;;
    dist) echo auditwheel 'nanobind~=3.1' patchelf scikit-build-core wheel ;;
    large) echo accelerate gguf jax lightning playwright ray safetensors tensorboard torch \
      transformers ;;
    jax) echo jax ;;
    pip) echo 'pip>=25.1' ;; # for the dependency groups in pyproject.toml
    peer) echo aiperf ;;
    history) echo apache-otava asv ;;
    nvcc) echo 'cuda-toolkit[cccl,crt,cublas,cudart,nvcc,nvvm]==13.0.*' ;;
    *) echo "no such group of packages: $1" >&2; exit 2 ;;
  esac
}

if [ ! -x "$folder/bin/pip" ]; then
  case " $* " in
    *" large "*) micromamba=$(command -v micromamba || true) ;;
    *) micromamba= ;;
  esac
  if [ -n "$micromamba" ]; then
    # PyPI's torch brings gigabytes of CUDA with it, and conda-forge's does not.
    version=$(python3 -c 'import sys; print("%d.%d" % sys.version_info[:2])')
    "$micromamba" create -q -y -p "$(realpath -m "$folder")" --override-channels -c conda-forge \
      "python=$version" pip pytorch-cpu
  else
    "$(dirname "$0")/install-packages.sh" python
    python3 -m venv "$folder"
  fi
fi

for group in "$@"; do
  packages=$(packages_of "$group")
  [ "$(cat "$folder/.$group" 2>/dev/null)" != "$packages" ] || continue
  echo "Installing $packages"
  # shellcheck disable=SC2086 # each word is a package
  "$folder/bin/python" -m pip install --quiet $packages
  echo "$packages" >"$folder/.$group"
done
