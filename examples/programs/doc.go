// Package programs holds tests that run other people's released programs in the
// simulator. Each release is a module of its own in a directory named for its
// version, so that it is built with the dependencies that it was released with.
package programs
