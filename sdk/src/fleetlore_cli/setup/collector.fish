# Tells Fleetlore each command, with its exit status.
function __fleetlore_mark --on-event fish_preexec
    set -g __fleetlore_folder $PWD
end

function __fleetlore_report --on-event fish_postexec
    set -l code $status
    if test -z "$fish_private_mode"
        builtin printf '%s\x00%s\x00%s\x00%s\x00%s' $fish_pid $code "$__fleetlore_folder" $PWD \
            "$argv[1]" | @HOOK@ >/dev/null 2>&1
    end
end
