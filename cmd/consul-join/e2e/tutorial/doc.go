// Package tutorial runs the commands of docs/tutorial.md, and compares their output with the page's.
package tutorial
