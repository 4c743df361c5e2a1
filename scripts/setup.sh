# shellcheck shell=bash
# Sourced by the other scripts: installs what is missing, and builds.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build

build_packages=(g++ cmake ninja-build libopenblas-dev ocl-icd-opencl-dev opencl-clhpp-headers
  pocl-opencl-icd nlohmann-json3-dev libcli11-dev libfmt-dev)

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Installs those of the given Debian packages that are missing. A machine without a network or root may
# have them from elsewhere, so a failure ends nothing: the step that needs a package says so.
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
  as_root apt-get update -qq || true # One unreachable source need not stop the rest.
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null ||
    echo "Could not install ${missing[*]}. Going on without them." >&2
}

# Makes a conda environment in a folder, with the given packages, unless it is there.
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

# Arguments go to cmake.
configure() {
  install_packages "${build_packages[@]}"
  local generator=(-G Ninja)
  [[ ! -e $build/CMakeCache.txt ]] || generator=()
  cmake -S "$root" -B "$build" "${generator[@]}" --log-level=WARNING "$@" >/dev/null
}

# Arguments go to ctest. Tests run side by side, so PoCL and OpenBLAS get only two threads each, and
# OpenBLAS's idle threads sleep at once. Otherwise they would crowd out the work.
run_tests() {
  POCL_MAX_PTHREAD_COUNT=2 OPENBLAS_NUM_THREADS=2 OPENBLAS_THREAD_TIMEOUT=4 \
    ctest --test-dir "$build" --output-on-failure --no-tests=error --parallel "$(nproc)" "$@"
}

# Arguments go to cmake --build.
compile() {
  cmake --build "$build" --parallel "$(nproc)" "$@"
}
