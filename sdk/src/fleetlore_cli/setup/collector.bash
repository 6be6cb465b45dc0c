# Tells Fleetlore each command that enters the history, with its exit status.
__fleetlore_report() {
    local status=$? entry numbered='^ *[0-9]+[* ] (.*)$'
    entry=$(HISTTIMEFORMAT='' builtin history 1)
    if [[ -n ${__fleetlore_folder-} && $entry != "$__fleetlore_entry" && $entry =~ $numbered ]]; then
        builtin printf '%s\0%s\0%s\0%s\0%s' "$$" "$status" "$__fleetlore_folder" "$PWD" \
            "${BASH_REMATCH[1]}" | @HOOK@ > /dev/null 2>&1
    fi
    return "$status"
}

# Last of all, since another prompt command may load what was typed in other terminals.
__fleetlore_mark() {
    local status=$?
    __fleetlore_entry=$(HISTTIMEFORMAT='' builtin history 1)
    __fleetlore_folder=$PWD
    return "$status"
}

if [[ $- == *i* && ${PROMPT_COMMAND[*]-} != *__fleetlore_report* ]]; then
    if [[ $(declare -p PROMPT_COMMAND 2> /dev/null) == 'declare -a'* ]]; then
        PROMPT_COMMAND=(__fleetlore_report "${PROMPT_COMMAND[@]}" __fleetlore_mark)
    else
        PROMPT_COMMAND=$'__fleetlore_report\n'${PROMPT_COMMAND-}$'\n__fleetlore_mark'
    fi
fi
