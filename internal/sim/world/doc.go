// Package world has the clock, the hosts and the faults of a simulation, and
// gives the hosts' guests their turns. Its clock is that of a testing/synctest
// bubble. Sockets are in package kernel.
//
// One goroutine at a time drives a [World], by calling [World.Run] or a guest's
// Wait. It rings the alarms that are due, gives each guest with work one turn,
// and lets other goroutines run until they block. When nothing is left it sleeps
// until the next alarm, which moves the bubble's clock there.
package world
