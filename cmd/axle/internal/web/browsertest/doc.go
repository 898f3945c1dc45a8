// Package browsertest tests the dashboard in Chromium. The tests are slow, so
// they need the build tag browser.
//
// With -screenshots=DIR the tests also save what they see.
package browsertest
