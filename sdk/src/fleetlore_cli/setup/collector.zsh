# Tells Fleetlore each command, with its exit status.
__fleetlore_mark() {
    typeset -g __fleetlore_command=$1 __fleetlore_folder=$PWD
}

__fleetlore_report() {
    local code=$?
    if [[ -n ${__fleetlore_command-} ]]; then
        builtin printf '%s\0%s\0%s\0%s\0%s' "$$" "$code" "$__fleetlore_folder" "$PWD" \
            "$__fleetlore_command" | @HOOK@ > /dev/null 2>&1
    fi
    __fleetlore_command=
}

autoload -Uz add-zsh-hook
add-zsh-hook preexec __fleetlore_mark
add-zsh-hook precmd __fleetlore_report
