# Fails unless the `ID TEXT` lines of the second file cover those of the first, within `limit` percent of word errors.

function distance(reference, hypothesis,    wanted, found, rows, columns, row, column, cost, diagonal, best) {
    rows = split(reference, wanted)
    columns = split(hypothesis, found)
    for (column = 1; column <= columns; column++) cost[column] = column - 1
    for (row = 2; row <= rows; row++) {
        diagonal = cost[1]++
        for (column = 2; column <= columns; column++) {
            best = diagonal + (wanted[row] != found[column])
            if (cost[column] + 1 < best) best = cost[column] + 1
            if (cost[column - 1] + 1 < best) best = cost[column - 1] + 1
            diagonal = cost[column]
            cost[column] = best
        }
    }
    return cost[columns]
}

NR == FNR { references[$1] = $0; missing++; next }
{ errors += distance(references[$1], $0); words += split(references[$1], unused) - 1; missing-- }

END {
    printf "%d errors in %d words; %d utterances missing\n", errors, words, missing
    exit !(missing == 0 && words > 0 && 100 * errors / words <= limit)
}
