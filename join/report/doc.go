// Package report holds the results that package join gives: a [Report] of a
// join, each [Finding], and the table of their stable codes.
package report
