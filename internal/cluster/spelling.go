package cluster

import (
	"slices"
	"strconv"
	"strings"
)

// quantity splits Kubernetes' "1.5Gi". Its number is 0 unless it is plain and positive.
func quantity(text string) (number float64, unit string) {
	unit = strings.TrimLeft(text, "0123456789.")
	number, _ = strconv.ParseFloat(text[:len(text)-len(unit)], 64)
	return number, unit
}

// Cores is CPU as a number, or 0 if it is none.
func (j Job) Cores() float64 {
	switch number, unit := quantity(j.CPU); unit {
	case "":
		return number
	case "m":
		return number / 1000
	}
	return 0
}

// IsSize reports whether text is an amount of memory. Kubernetes would take "512" for bytes, and "512m" for half of
// one.
func IsSize(text string) bool {
	number, unit := quantity(text)
	return number > 0 && slices.Contains([]string{"M", "G", "T", "Mi", "Gi", "Ti"}, unit)
}

// IsName reports whether text could name a Secret. A key that was pasted in its place seldom could.
func IsName(text string) bool {
	return text != "" && len(text) <= 253 && strings.Trim(text, "abcdefghijklmnopqrstuvwxyz0123456789.-") == "" &&
		strings.Trim(text, ".-") == text
}
