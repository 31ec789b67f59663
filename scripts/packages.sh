# shellcheck shell=bash
# Installs what is missing of the Debian or Ubuntu packages that it is given.

# shellcheck disable=SC2034  # for the scripts that source this one
BUILD_PACKAGES=(gcc g++ cmake ninja-build pkg-config libcairo2-dev libfftw3-dev libjansson-dev
    libarchive-dev zlib1g-dev libliquid-dev libsoapysdr-dev libyaml-dev libzmq3-dev
    libhdf5-dev libmicrohttpd-dev libncurses-dev libcsv-dev libunistring-dev portaudio19-dev
    fonts-dejavu-core)

need_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian or Ubuntu, so these or their equals must be installed: $*" >&2
        return
    fi
    local package missing=() root=()
    for package in "$@"; do
        if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed* ]]; then
            missing+=("$package")
        fi
    done
    ((${#missing[@]})) || return 0
    echo "Installing ${missing[*]}" >&2
    ((EUID == 0)) || root=(sudo)
    "${root[@]}" apt-get update -qq >&2 || echo "The package lists could not all be updated" >&2
    "${root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}
