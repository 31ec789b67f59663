# shellcheck shell=bash
# Completes iqflow's commands, flags and stages by asking the program, and otherwise file names.

_iqflow() {
    local program=${1/#\~/$HOME} word=$2 previous=$3 command=${COMP_WORDS[1]} help names=
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        names="--help --version $("$program" --help | sed -n 's/^  \([a-z]*\)  .*/\1/p')"
    else
        help=$("$program" "$command" --help 2>/dev/null) || return 0
        if [[ $previous == [=:] || $help == *" $previous "[A-Z]* && $previous == --* ]] ||
            [[ $previous == -[a-z] && $help =~ \ $previous,\ --[a-z-]+\ [A-Z] ]]; then
            return 0 # a flag's value
        elif [[ $word == -* ]]; then
            names=$(sed -n 's/^  [ -].[ ,] \(--[a-z0-9-]*\).*/\1/p' <<<"$help")
        elif [[ $command == stages ]] || [[ $command == run && -z $(compgen -f -- "$word") ]]; then
            names=$("$program" stages | sed -n 's/^\([a-z0-9_]*\): .*/\1/p')
        fi
    fi
    mapfile -t COMPREPLY < <(compgen -W "$names" -- "$word")
}

complete -o default -F _iqflow iqflow
