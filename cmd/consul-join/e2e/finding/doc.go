// Package finding tests how consul-join finds its agent, and whom it trusts, on
// hosts that have their own processes, /etc and users.
package finding
