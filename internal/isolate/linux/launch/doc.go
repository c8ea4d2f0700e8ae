// Package launch starts init in new namespaces. That is the slowest step of a start and needs no plan,
// so for `sandpit run` package early begins it while the other packages initialise.
package launch
