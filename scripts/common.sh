# shellcheck shell=bash
# What the scripts share. Sourcing it moves to the project's root.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

say() { printf '==> %s\n' "$*" >&2; }

fail() {
  printf '%s: %s\n' "${0##*/}" "$*" >&2
  exit 1
}

# Prints the comment at the top of the calling script if the first argument asks for help.
help_if_asked() {
  [[ ${1-} == -h || ${1-} == --help ]] || return 0
  sed -n '2,/^[^#]/s/^# \?//p' "scripts/${0##*/}"
  exit 0
}

# Installs those of the named Debian packages that are missing.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    say "this is not Debian; install the like of: $*"
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "as root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  say "installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# What the programs are built with, and the named packages besides.
install_build_tools() {
  install_packages "$@" g++ cmake ninja-build pkg-config libboost1.81-dev libboost-json1.81-dev \
    libboost-url1.81-dev libcli11-dev libfmt-dev libicu-dev liblz4-dev libpq-dev libspdlog-dev libxxhash-dev \
    libyaml-cpp-dev libssl-dev libsystemd-dev libzstd-dev prometheus-cpp-dev unixodbc-dev zlib1g-dev \
    libbz2-dev libsqlite3-dev
  pkg-config --exists mysqlclient || install_packages libmariadb-dev
}

# Usage: build_with_sanitizer KIND FLAGS TARGET...
# Builds into build/KIND, and sets `sanitized` to the words that such programs are started with.
build_with_sanitizer() {
  install_build_tools ccache libgtest-dev clang libclang-rt-dev llvm
  CXX=clang++ cmake -B "build/$1" -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=None "-DCMAKE_CXX_FLAGS=$2" \
    "-DBINLOGSYNC_SANITIZE=$1"
  cmake --build "build/$1" --parallel "$(nproc)" --target "${@:3}"
  # Clang 14's sanitizers crash at random where the kernel randomizes more than 28 bits of an address.
  sanitized=(setarch --addr-no-randomize)
  "${sanitized[@]}" true 2>/dev/null || sanitized=()
}

install_servers() { install_packages postgresql mariadb-server odbc-postgresql odbc-mariadb; }

# Puts a MySQL flavour where the tests and benchmarks look for it. Fails if it cannot be had.
install_mysql() {
  local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/binlogsync/servers/$1 packages
  [[ -x $prefix/bin/mysqld && -x $prefix/bin/mysql ]] && return
  command -v micromamba >/dev/null || return
  case $1 in
    mysql5.7) packages=(mysql=5.7.20) ;;
    mysql8.0) packages=(mysql-server=8.0.33 mysql-client=8.0.33) ;;
    mysql8.4) packages=(mysql-server=8.4.2 mysql-client=8.4.2) ;;
    mysql9) packages=(mysql-server=9.6.0 mysql-client=9.6.0) ;;
  esac
  say "installing $1 into $prefix"
  micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "${packages[@]}" >&2
}

# Installs all that the tests run against, as far as it can be had.
install_test_servers() {
  install_servers
  install_packages curl jq openssl
  local flavour
  unavailable=()
  for flavour in mysql5.7 mysql8.0 mysql8.4 mysql9; do
    install_mysql "$flavour" || unavailable+=("$flavour")
  done
}

say_what_was_not_tested() {
  ((${#unavailable[@]} > 0)) || return 0
  say "not available, so not tested: ${unavailable[*]} (they are installed from conda-forge when micromamba is on PATH)"
}
