module github.com/axle/axle/examples/programs/bbolt/writer

go 1.26.0

replace github.com/axle/axle/examples/programs/storetest/workload => ../../storetest/workload

require (
	github.com/axle/axle/examples/programs/storetest/workload v0.0.0-00010101000000-000000000000
	go.etcd.io/bbolt v1.5.1
)

require golang.org/x/sys v0.45.0 // indirect
