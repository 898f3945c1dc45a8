module github.com/axle/axle/examples/calendar

go 1.26.0

replace github.com/axle/axle => ../..

require (
	github.com/robfig/cron/v3 v3.0.1
	github.com/axle/axle v0.0.0
)

require golang.org/x/sys v0.50.0 // indirect
