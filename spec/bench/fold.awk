# Folds the text of perf script: a line for each stack, from its root, with the number of its samples.
/^\t/ {
    name = substr($0, index($0, $2))
    sub(/(\+0x[0-9a-f]+)? \([^(]*\)$/, "", name)
    stack = stack == "" ? name : name ";" stack
    next
}
stack != "" { samples[stack]++; stack = "" }
END { for (stack in samples) print stack, samples[stack] }
