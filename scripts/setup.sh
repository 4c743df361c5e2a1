# shellcheck shell=bash
# Shell functions that the other scripts source, to install dependencies, configure, build and test.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build

build_packages=(g++ cmake ninja-build libopenblas-dev ocl-icd-opencl-dev opencl-clhpp-headers
  pocl-opencl-icd nlohmann-json3-dev libcli11-dev libfmt-dev)

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Installs whichever of the given Debian packages are missing. A failure is only a warning: a
# machine without network or root access may have the software from elsewhere, and a later step
# fails if not.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu. Going on as if these were installed: $*" >&2
    return
  fi
  local package missing=()
  for package; do
    dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}" >&2
  # Ignore errors here, so that one unreachable apt source does not prevent installing from the
  # others.
  as_root apt-get update -qq || true
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null ||
    echo "Could not install ${missing[*]}. Going on without them." >&2
}

# usage: install_from_conda_forge FOLDER PACKAGE...
# Creates a conda environment with the given packages in FOLDER, unless that folder exists.
export MAMBA_ROOT_PREFIX=$build/mamba
install_from_conda_forge() {
  local folder=$1
  shift
  [[ ! -d $folder ]] || return 0
  command -v micromamba >/dev/null || { echo "Install micromamba, to get these: $*" >&2 && return 1; }
  echo "Installing $*" >&2
  micromamba create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge "$@" ||
    { rm -rf "$folder" && return 1; }
}

# Installs the build dependencies and configures the build folder. Arguments are passed to cmake.
configure() {
  install_packages "${build_packages[@]}"
  local generator=(-G Ninja)
  [[ ! -e $build/CMakeCache.txt ]] || generator=()
  cmake -S "$root" -B "$build" "${generator[@]}" --log-level=WARNING "$@" >/dev/null
}

# Runs the tests in parallel, passing the arguments to ctest. So that the tests do not starve each
# other of cores, PoCL and OpenBLAS get two threads each, and idle OpenBLAS threads sleep instead of
# spinning.
run_tests() {
  POCL_MAX_PTHREAD_COUNT=2 OPENBLAS_NUM_THREADS=2 OPENBLAS_THREAD_TIMEOUT=4 \
    ctest --test-dir "$build" --output-on-failure --no-tests=error --parallel "$(nproc)" "$@"
}

# Builds on all cores. Arguments, such as --target, are passed to cmake --build.
compile() {
  cmake --build "$build" --parallel "$(nproc)" "$@"
}
