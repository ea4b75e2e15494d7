package main

import "strings"

// nearest gives the name that a typo most likely meant, or "" if none is close.
func nearest(typed string, names []string) string {
	typed = strings.ReplaceAll(strings.ToLower(typed), "_", "-")
	best, fewest := "", min(3, len(typed)/2+1)
	for _, name := range names {
		if edits := editDistance(typed, strings.ReplaceAll(name, "_", "-")); edits < fewest {
			best, fewest = name, edits
		}
	}
	return best
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			replace := diagonal
			if a[i] != b[j] {
				replace++
			}
			diagonal = row[j+1]
			row[j+1] = min(replace, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
