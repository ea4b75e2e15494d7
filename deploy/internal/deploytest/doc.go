// Package deploytest holds what the tests of the deployment files share: the
// tools that they need, root file systems, namespaces, and the docs' examples.
//
// Whatever is missing skips a test, except in CI (CI=true), where it fails it.
package deploytest
