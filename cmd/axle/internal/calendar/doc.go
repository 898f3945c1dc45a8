// Package calendar gives the times of a check's schedule, which is a cron line in a time zone.
package calendar
