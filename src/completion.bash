# Bash completion for lutra. It asks lutra itself, so a user's own commands and formats complete too.

# _lutra_names LUTRA KIND
_lutra_names() { "$1" list --format csv 2>/dev/null | awk -F, -v kind="$2" '$1 == kind { print $2 }'; }

# _lutra_words LUTRA WORD PREVIOUS
_lutra_words() {
    local help
    if ((COMP_CWORD == 1)); then
        _lutra_names "$1" command
        return
    fi
    case ${COMP_WORDS[1]}:$3 in
    *.lua:*) ;; # asking a script for its help would run it
    *:--input-format) _lutra_names "$1" format ;;
    help:help) _lutra_names "$1" command ;;
    copy:copy) _lutra_names "$1" command && _lutra_names "$1" format ;;
    new:new) echo command format ;;
    *)
        help=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null)
        if [[ $2 == -* ]]; then
            grep -E '^ +-' <<<"$help" | grep -oE -- '--[a-z][a-z_-]*'
        elif [[ $help =~ [\ []"$3"\ \{([^}]*)\} ]]; then
            echo "${BASH_REMATCH[1]//,/ }"
        fi
        ;;
    esac
}

_lutra() { mapfile -t COMPREPLY < <(compgen -W "$(_lutra_words "$@")" -- "$2"); }

complete -o default -F _lutra lutra
