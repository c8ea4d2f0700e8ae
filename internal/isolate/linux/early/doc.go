// Package early holds the one init function that reads the arguments. It does the two things that would cost a
// start too much if they waited for main, and so for every other package's initialisation.
//
// Packages initialise in the order of their names as their imports allow, so this one must import little.
package early
