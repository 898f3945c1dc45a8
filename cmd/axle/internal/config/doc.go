// Package config reads the poller's file of modules and checks, and the target
// files that checks name. A blackbox_exporter file is such a file, without
// checks. It is handed the table of probers, and knows none by name.
// Every mistake is reported at once, with its line.
//
// Nothing that Load returns changes afterwards, so any goroutine may use it.
package config
