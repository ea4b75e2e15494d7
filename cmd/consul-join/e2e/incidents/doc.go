// Package incidents builds what goes wrong after a join, on real agents and
// with real packet filters, and requires doctor to name it.
package incidents
