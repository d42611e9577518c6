# SPDX-License-Identifier: LGPL-2.1-or-later
# Bash completion for xpmemctl. Commands, options and columns come from its --help.

# Prints the first word of each entry under a heading of the help on standard input.
_xpmemctl_section() {
    sed -n "/^$1:/,/^\$/s/^  \([^ ]\{1,\}\).*/\1/p"
}

_xpmemctl_offer() {
    mapfile -t COMPREPLY < <(compgen "$@")
}

# _xpmemctl_offer_item WORD COMPGEN_OPTION...: completes the last item of a comma-separated list.
_xpmemctl_offer_item() {
    local item=${1##*[,+]}
    _xpmemctl_offer -P "${1%"$item"}" "${@:2}" -- "$item"
}

_xpmemctl_offer_files() {
    compopt -o filenames 2>/dev/null
    _xpmemctl_offer "$@"
}

# _xpmemctl_value OPTION WORD HELP: fails unless the option takes a value.
_xpmemctl_value() {
    local columns pids
    case $1 in
    -o | --output | --sort)
        columns=$(_xpmemctl_section Columns <<<"$3")
        [[ ${2##*[,+]} == [[:lower:]]* ]] && columns=${columns,,}
        _xpmemctl_offer_item "$2" -W "$columns"
        ;;
    -p | --pid | --owner)
        pids=(/proc/[0-9]*)
        _xpmemctl_offer_item "$2" -W "${pids[*]##*/}"
        ;;
    -u | --user) _xpmemctl_offer_item "$2" -u ;;
    -k | --kind) _xpmemctl_offer_item "$2" -W 'segment permit attachment region process' ;;
    --only) _xpmemctl_offer_item "$2" -W 'conformance preload model soak speed' ;;
    --by) _xpmemctl_offer -W 'job cgroup user' -- "$2" ;;
    -r | --report) _xpmemctl_offer_files -f -- "$2" ;;
    --directory | --cgroup) _xpmemctl_offer_files -d -- "$2" ;;
    *) [[ $3 =~ [\ ,]"$1"(,[^ ]*)?\ [A-Z] ]] ;;
    esac
}

# Fails unless the cursor is within the job that `run` starts.
_xpmemctl_job() {
    local start=2
    while ((start < COMP_CWORD)) && [[ ${COMP_WORDS[start]} == -* ]]; do
        case ${COMP_WORDS[start++]} in
        --) break ;;
        -r | --report) ((start++)) ;;
        esac
    done
    ((start <= COMP_CWORD)) && [[ $start != "$COMP_CWORD" || $1 != -* ]] || return 1
    if declare -F _command_offset >/dev/null; then
        _command_offset "$start"
    else
        _xpmemctl_offer -c -- "$1"
    fi
    return 0
}

_xpmemctl() {
    local word=$2 previous=$3 command=${COMP_WORDS[1]} help
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        _xpmemctl_offer -W "$("$1" --help 2>/dev/null | _xpmemctl_section Commands) --help --version" -- "$word"
        return
    fi
    [[ $command == run ]] && _xpmemctl_job "$word" && return
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
    help=$("$1" help "$command" 2>/dev/null)
    _xpmemctl_value "$previous" "$word" "$help" && return
    if [[ $word != -* && ($command == doctor || $command == load) ]]; then
        _xpmemctl_offer_files -f -- "$word"
    else
        _xpmemctl_offer -W "$(_xpmemctl_section Options <<<"$help" | sed 's/.*,//')" -- "$word"
    fi
}

complete -F _xpmemctl xpmemctl
