#!/usr/bin/env bash
# Usage: install_test.sh CMAKE BUILD_FOLDER
# Installs into a temporary prefix, and tries what is there. scripts/test-package runs the units themselves.
set -Eeuo pipefail
trap 'echo "line $LINENO: $BASH_COMMAND" >&2' ERR
prefix=$(mktemp -d)
trap 'rm -rf "$prefix"' EXIT
(umask 077 && "$1" --install "$2" --prefix "$prefix" >/dev/null)
cd "$prefix"
PATH=$prefix/bin:$PATH

is() { [[ $1 == "$2" ]] || { echo "found '$1' in place of '$2'" >&2 && false; }; }

status_of() { "$@" >/dev/null 2>&1 && echo 0 || echo $?; }

completions() {
  COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
  # shellcheck source=packaging/completion.bash
  source "share/bash-completion/completions/$1"
  complete -p "$1" >/dev/null
  (set +eE && trap - ERR && _binlogsync "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}" && true
    printf '%s\n' "${COMPREPLY[@]}" | LC_ALL=C sort | paste -sd ' ')
}

is "$(grep -v "^$prefix/" "$2/install_manifest.txt" || true)" ''
is "$(find . -type f ! -perm -444)" ''

for program in binlog_miner binlog_loader binlog_staging binlogsync; do test -x bin/$program; done
for program in bin/*; do
  program=${program#bin/}
  page=share/man/man1/$program.1
  if command -v groff >/dev/null; then is "$(groff -man -ww -z "$page" 2>&1)" ''; fi
  for word in $(completions "$program" '') $(completions "$program" -); do grep -qF -- "${word//-/\\-}" "$page"; done
done
grep -qF -- '\-\-until\-caught\-up' share/man/man1/binlogsync.1

is "$(completions binlogsync res)" resync
is "$(completions binlogsync wait --t)" '--target --timeout'
is "$(completions binlogsync wait --timeout '')" ''
is "$(completions binlogsync resync '')" ''
is "$(completions binlogsync -c li)" lib
is "$(completions binlogsync -c lib run --u)" --until-caught-up
is "$(completions binlog_miner --config = sh)" share
is "$(completions binlog_miner --v)" --version

units=$prefix/lib/systemd/system
grep -qx "ExecStart=$prefix/bin/binlog_loader -c /etc/binlogsync/%i.yaml" "$units/binlog_loader@.service"
is "$(grep -E 'binlog_staging\.service|binlogsync[./](binlogsync|yaml|source)' "$units"/*@.service || true)" ''
test -f "$(awk '$1 == "C" { print $7 }' lib/tmpfiles.d/binlogsync.conf)"
if command -v systemd-analyze >/dev/null; then
  # It only warns of most faults, and also of those in the machine's own units.
  report=$(SYSTEMD_UNIT_PATH=$units: systemd-analyze verify --man=no binlog_{miner,loader,staging}{,@shop}.service \
    binlogsync-copy@nightly.{service,timer} 2>&1)
  is "$(grep binlog <<<"$report" || true)" ''
else
  echo "there is no systemd-analyze, so the units are not verified"
fi

# The staging unit has no credentials.
# shellcheck disable=SC2016
printf '%s\n' 'state_directory: state' 'source: {password_file: "${UNSET}"}' 'staging:' '  max_size: 1GB' >c.yaml
is "$(status_of binlog_staging -c c.yaml --is-needed)" 0
echo '  url: postgresql:///staging' >>c.yaml
is "$(status_of binlog_staging -c c.yaml --is-needed)" 1
is "$(status_of binlog_staging -c missing.yaml --is-needed)" 2
test ! -e state
