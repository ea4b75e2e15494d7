// Package longrun tests the binary from outside, against real Consul agents:
// watch, wait, run, handing over to a program, and Consul's own configuration.
package longrun
