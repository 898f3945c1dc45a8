// Package poller carries out the commands of the axle program. It joins the
// parts below it: config reads the files, probe speaks to one target, engine
// decides when and remembers the results, and web shows them.
package poller
