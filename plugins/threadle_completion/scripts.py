"""For each shell, the script that asks threadle what may come next.

It passes the words so far, the unfinished one last, and reads a line for each candidate: the word,
a tab and a description. With no candidate, the shell completes file names.
"""

SCRIPTS = {
    "bash": r"""_threadle() {
    local word rest
    COMPREPLY=()
    while IFS=$'\t' read -r word rest; do
        printf -v word %q "$word"
        COMPREPLY+=("$word")
    done < <(threadle completion --next -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _threadle threadle
""",
    "zsh": r"""_threadle() {
    local -a found
    found=(${(f)"$(threadle completion --next -- "${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
    found=(${found//:/\\:})
    found=(${found/$'\t'/:})
    _describe threadle found || _files
}
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
compdef _threadle threadle
""",
    "fish": r"""function __threadle_next
    set -l word (commandline -ct)
    set -l words (commandline -opc)
    set -l found (threadle completion --next -- $words[2..] "$word" 2>/dev/null)
    if set -q found[1]
        printf '%s\n' $found
    else
        __fish_complete_path "$word"
    end
end
complete -c threadle -f -k -a '(__threadle_next)'
""",
}
