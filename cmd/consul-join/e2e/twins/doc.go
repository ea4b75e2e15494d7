// Package twins tests that agents under `run` get into their cluster wherever agents with plain retry_join do. The
// operations are in testutil/twins, and `make bench` compares their times.
package twins
