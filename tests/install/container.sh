#!/usr/bin/env bash
# Usage: container.sh STEP
# The steps of scripts/test-package. They run as root inside its container, each on what those before it left.
set -Eeuo pipefail
[[ -f /opt/binlogsync.deb && $(systemd-detect-virt) == systemd-nspawn ]] || exit 2
trap 'echo "line $LINENO: $BASH_COMMAND" >&2; ((BASH_SUBSHELL > 0)) || journalctl -n 40 -u "binlog_*" --no-pager >&2' ERR

readonly config=/etc/binlogsync/binlogsync.yaml daemons=(binlog_miner binlog_loader)
readonly source_url=mysql://cdc:hunter2@127.0.0.1 target_url=postgresql://etl:hunter3@127.0.0.1
readonly no_metrics='metrics: {miner: off, loader: off}\n'

not() { ! "$@"; }
is() { [[ $1 == "$2" ]] || { echo "found '$1' in place of '$2'" >&2 && false; }; }
show() { systemctl show --value --property "$2" "$1"; }
has() { [[ $(show "$1" "$2") =~ ^($3)$ ]]; }
has_new_process() { has "$1" SubState running && not has "$1" MainPID "$2"; }
psql_in() { (cd / && runuser -u postgres -- psql -qAt -d "$1" -c "$2"); }
apt_get() { apt-get -qq --no-install-recommends "$@" >/tmp/apt.log 2>&1 || { cat /tmp/apt.log && false; }; }
staging_server() { head -n 1 /var/lib/binlogsync/binlogsync/staging/server/data/postmaster.pid; }
journal_has() { journalctl -u "$1" | grep -e "$2" >/dev/null; }
is_staged() { sudo binlogsync inspect | grep "$1" >/dev/null; }
staging_is_the_services() { is "$(find /var/lib/binlogsync -mindepth 1 ! -user binlogsync)" ''; }

eventually() {
  local deadline=$((SECONDS + 120))
  until "$@"; do
    ((SECONDS < deadline)) || return
    sleep 0.2
  done
}

add_setting() {
  mkdir -p "/run/systemd/system/$1.service.d"
  printf '[Service]\n%s\n' "$2" >"/run/systemd/system/$1.service.d/override.conf"
  systemctl daemon-reload
}

# Arguments: source database, target database, further lines.
two_urls() { printf 'source:\n  url: %s\ntarget:\n  url: %s\n%b' "$source_url/$1" "$target_url/$2" "${3-}"; }

# Arguments: source database, target database, config.
replicates() {
  local database=${1-shop} count
  mariadb -e "INSERT INTO $database.orders VALUES ()"
  sudo binlogsync wait --timeout 120 -c "${3-$config}"
  count="SELECT count(*) FROM $database.orders"
  is "$(psql_in "${2-dw}" "$count")" "$(mariadb -Ne "$count")"
}

all_replicate() {
  replicates
  for name in crm hr; do replicates $name dw /etc/binlogsync/$name.yaml; done
}

installation() {
  apt_get install /opt/binlogsync.deb
  # Before MariaDB is installed, whose libraries could hide a missing dependency.
  for program in $(dpkg -L binlogsync | grep /bin/); do
    "$program" --version >/dev/null
    test -s "/usr/share/man/man1/${program##*/}.1.gz"
  done
  is "$(pg_lsclusters --no-header)$(ss -Hltn)" ''
  not test -e /etc/postgresql-common/createcluster.d/binlogsync.conf
  is "$(stat -c '%U %G %a' $config)" 'root binlogsync 640'
  runuser -u binlogsync -- test -r $config
  [[ $(runuser -u nobody -- binlogsync wait 2>&1 || true) == *'use sudo'* ]]
  has binlog_miner ActiveState inactive
}

servers() {
  mkdir -p /etc/mysql/conf.d
  printf '[mysqld]\nlog_bin=binlog\nbinlog_format=ROW\nserver_id=1\n' >/etc/mysql/conf.d/binlog.cnf
  apt_get install mariadb-server
  mariadb -e "CREATE USER cdc@'127.0.0.1' IDENTIFIED BY 'hunter2';
    GRANT SELECT, SHOW VIEW, LOCK TABLES, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO cdc@'127.0.0.1'"
  for name in shop crm hr; do
    mariadb -e "CREATE DATABASE $name; CREATE TABLE $name.orders (id SERIAL); INSERT INTO $name.orders VALUES (), ()"
  done
  pg_createcluster 15 main >/dev/null
  systemctl start postgresql@15-main
  psql_in postgres "CREATE USER etl PASSWORD 'hunter3'"
  for name in dw dw2 staging; do psql_in postgres "CREATE DATABASE $name OWNER etl"; done
}

config_error() {
  two_urls shop dw 'colour: red\n' >$config
  not systemctl start binlog_miner 2>/dev/null
  sleep 4
  has binlog_miner ActiveState failed
  has binlog_miner NRestarts 0
  journal_has binlog_miner 'line 5: colour: unknown key'
  eventually has binlog_staging ActiveState inactive
  rm -r /var/lib/binlogsync/binlogsync
}

first_start() {
  two_urls shop dw >$config
  systemctl enable --quiet --now "${daemons[@]}"
  replicates
  grep -q binlog_staging.service "/proc/$(staging_server)/cgroup"
  not pgrep -u root '^binlog_'
  not journal_has binlog_staging 'reception only permitted'
}

commands_as_root() {
  local server
  server=$(staging_server)
  systemctl stop binlog_loader
  mariadb -e 'INSERT INTO shop.orders VALUES (7001)'
  eventually is_staged 7001
  systemctl start binlog_loader
  psql_in dw 'DELETE FROM shop.orders WHERE id = 1'
  sudo binlogsync resync orders
  replicates
  is "$(staging_server)" "$server"

  # Root may be the first to create the staging.
  systemctl stop "${daemons[@]}"
  eventually has binlog_staging ActiveState inactive
  rm -r /var/lib/binlogsync/binlogsync
  sudo binlogsync run --until-caught-up
  staging_is_the_services
  systemctl start "${daemons[@]}"
  replicates
}

sandbox() {
  local process
  for unit in "${daemons[@]}" binlog_staging; do
    process=$(show "$unit" MainPID)
    is "$(grep -cE '^(NoNewPrivs:.1|Seccomp:.2|CapBnd:.0+)$' "/proc/$process/status")" 3
    not nsenter --target "$process" --mount touch /etc/binlogsync/written 2>/dev/null
    systemd-analyze security --threshold=20 --no-pager "$unit" | tail -n 1
  done
}

kills() {
  local server process
  server=$(staging_server)
  for unit in "${daemons[@]}" binlog_staging; do
    is "$(staging_server)" "$server"
    process=$(show "$unit" MainPID)
    kill -KILL "$process"
    eventually has_new_process "$unit" "$process"
    replicates
  done
  kill -KILL "$(staging_server)"
  replicates
  grep -q binlog_staging.service "/proc/$(staging_server)/cgroup"
}

# Takes the watchdog's full minute, during which the idle miner must keep its own fed.
watchdog() {
  local miner loader
  miner=$(show binlog_miner MainPID) loader=$(show binlog_loader MainPID)
  kill -STOP "$loader"
  eventually has_new_process binlog_loader "$loader"
  journal_has binlog_loader 'Watchdog timeout'
  has binlog_miner MainPID "$miner"
  replicates
}

stop_and_start() {
  local began=$SECONDS
  systemctl stop "${daemons[@]}"
  eventually has binlog_staging ActiveState inactive
  ((SECONDS - began <= 5))
  for unit in "${daemons[@]}" binlog_staging; do has "$unit" Result success; done
  grep -q 'database system is shut down' /var/lib/binlogsync/binlogsync/staging/postgres.log
  not pgrep -u binlogsync
  systemctl start "${daemons[@]}"
  replicates
}

two_instances() {
  for name in crm hr; do
    (umask 027 && two_urls $name dw "name: $name\n$no_metrics" >/etc/binlogsync/$name.yaml)
    systemctl enable --quiet --now binlog_{miner,loader}@$name
  done
  all_replicate
  test -f /var/lib/binlogsync/crm/staging/server/data/postmaster.pid
  test -f /var/lib/binlogsync/hr/staging/server/data/postmaster.pid
}

after_reboot() {
  eventually mariadb-admin --silent ping >/dev/null
  all_replicate
}

upgrade() {
  local -A processes=()
  local before
  before=$(cat $config)
  systemctl stop binlog_{miner,loader}@hr
  for unit in binlog_{miner,loader,staging}{,@crm}; do processes[$unit]=$(show "$unit" MainPID); done
  dpkg-deb --raw-extract /opt/binlogsync.deb /opt/newer
  sed -i 's/^Version: .*/&.1/' /opt/newer/DEBIAN/control
  echo '# A newer example.' >>/opt/newer/usr/share/binlogsync/binlogsync.example.yaml
  dpkg-deb -Znone --build /opt/newer /opt/newer.deb >/dev/null
  apt_get install /opt/newer.deb
  is "$(cat $config)" "$before"
  for unit in "${!processes[@]}"; do has_new_process "$unit" "${processes[$unit]}"; done
  has binlog_miner@hr ActiveState inactive
  systemctl start binlog_{miner,loader}@hr
  all_replicate
}

configured_staging() {
  systemctl stop "${daemons[@]}"
  eventually has binlog_staging ActiveState inactive
  two_urls shop dw "staging:\n  url: $target_url/staging\n" >$config
  systemctl start "${daemons[@]}"
  replicates
  has binlog_staging ActiveState inactive
  is "$(psql_in staging "SELECT count(*) FROM pg_namespace WHERE nspname = 'binlogsync'")" 1
}

credentials() {
  # shellcheck disable=SC2016
  local from='  password_file: ${CREDENTIALS_DIRECTORY}/binlogsync' # The programs expand it.
  without_passwords() { sed -E "s|:hunter2(.*)|\1\n$from$1.source|; s|:hunter3(.*)|\1\n$from$1.target|"; }
  install -d -m 700 /etc/credstore
  (
    umask 077 && cd /etc/credstore
    echo hunter2 | tee binlogsync.source >binlogsync.crm.source
    echo hunter3 | tee binlogsync.target >binlogsync.crm.target
  )
  two_urls shop dw | without_passwords '' >$config
  two_urls crm dw "name: crm\n$no_metrics" | without_passwords .crm >/etc/binlogsync/crm.yaml
  systemctl restart binlog_{miner,loader}{,@crm}
  all_replicate
  not journal_has 'binlog_*' hunter
}

encrypted_credential() {
  systemd-creds encrypt --name=binlogsync.crm.source /etc/credstore/binlogsync.crm.source /opt/encrypted 2>/dev/null
  rm /etc/credstore/binlogsync.crm.source
  for unit in binlog_{miner,loader}@crm; do
    add_setting "$unit" LoadCredentialEncrypted=binlogsync.crm.source:/opt/encrypted
    systemctl restart "$unit"
  done
  all_replicate
}

other_disk() {
  systemctl stop binlog_{miner,loader}@hr
  install -d -o binlogsync /data/hr
  echo 'state_directory: /data/hr' >>/etc/binlogsync/hr.yaml
  add_setting binlog_staging@hr ReadWritePaths=/data/hr
  systemctl start binlog_{miner,loader}@hr
  all_replicate
  test -f /data/hr/staging/server/data/postmaster.pid
}

# The staging unit is not restarted, and must still be the one that the daemons look for.
other_target() {
  two_urls shop dw2 >$config
  systemctl restart "${daemons[@]}"
  replicates shop dw2
}

status_and_metrics() {
  for unit in "${daemons[@]}"; do
    eventually not has "$unit" StatusText '|.*starting'
    show "$unit" StatusText
  done
  sudo binlogsync status
  curl -fsS http://127.0.0.1:9761/healthz http://127.0.0.1:9762/healthz >/dev/null
  curl -fsS http://127.0.0.1:9762/metrics | grep ^binlogsync_replication_lag_seconds
  curl -fsS http://127.0.0.1:9762/ | grep -i '<!doctype html' >/dev/null
  staging_is_the_services

  systemctl stop mariadb.socket mariadb # The miner would start it again through the socket.
  eventually has binlog_miner StatusText '.*source_unavailable.*'
  systemctl start mariadb
  replicates shop dw2
}

removal() {
  apt_get remove binlogsync
  not pgrep -u binlogsync
  not test -e /usr/bin/binlogsync
  test -f $config -a -d /var/lib/binlogsync/binlogsync/staging
}

purge() {
  apt_get purge binlogsync
  is "$(find /etc /var/lib /usr -name 'binlog[s_]*' ! -path '/etc/credstore/*' ! -path '*mysql*')" ''
  is "$(psql_in dw 'SELECT count(*) > 0 FROM shop.orders')" t
}

"$1"
