// Package browsertest tests the dashboard in Chromium. It is a module of its
// own so that users of the library do not download the browser's driver.
//
// With -screenshots=DIR the tests also save what they see.
package browsertest
