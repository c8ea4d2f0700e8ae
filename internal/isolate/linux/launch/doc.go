// Package launch starts init in new namespaces. That needs no plan, so for `sandpit run` it begins while the other
// packages initialise. They do so in the order of their names as their imports allow, so this one must import little.
package launch
