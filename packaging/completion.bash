# shellcheck shell=bash
# Completes every program of binlogsync. Commands and flags come from the program's own --help.

# Prints "NAME [VALUE]" for each entry under the heading $1 of the help on standard input.
_binlogsync_entries() {
  awk -v heading="$1:" '
    /^[^ ]/ { is_inside = $0 == heading }
    is_inside && /^  [^ ]/ {
      split(substr($0, 3), columns, /  +/)
      split(columns[1], words, " ")
      for (count = split(words[1], names, ","); count > 0; --count) print names[count], words[2]
    }'
}

_binlogsync() {
  local program=${1/#\~\//$HOME/} current=$2 previous=$3 help word name value
  local -A commands=() flags=()
  COMPREPLY=()
  help=$("$program" --help 2>/dev/null) || return
  while read -r name value; do commands[$name]=1; done < <(_binlogsync_entries Commands <<<"$help")
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [[ -n $word && -n ${commands[$word]-} ]] || continue
    help=$("$program" "$word" --help 2>/dev/null)
    commands=()
  done
  while read -r name value; do flags[$name]=$value; done < <(_binlogsync_entries Options <<<"$help")

  [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
  [[ $current == = ]] && current=
  if [[ -n $previous && -n ${flags[$previous]-} ]]; then
    value=${flags[$previous]}
  elif [[ $current != -* ]] && ((${#commands[@]} > 0)); then
    mapfile -t COMPREPLY < <(compgen -W "${!commands[*]}" -- "$current")
    return
  else
    read -r name value < <(_binlogsync_entries Positionals <<<"$help")
    if [[ $current == -* || -z $name ]]; then
      mapfile -t COMPREPLY < <(compgen -W "${!flags[*]}" -- "$current")
      return
    fi
  fi
  if [[ $value == FILE ]]; then
    compopt -o filenames 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -f -- "$current")
  fi
}

complete -F _binlogsync "${BASH_SOURCE[0]##*/}"
