module github.com/axle/axle/examples/programs/goleveldb/writer

go 1.26.0

replace github.com/axle/axle/examples/programs/storetest/workload => ../../storetest/workload

require (
	github.com/axle/axle/examples/programs/storetest/workload v0.0.0-00010101000000-000000000000
	github.com/syndtr/goleveldb v1.0.0
)

require github.com/golang/snappy v0.0.0-20180518054509-2e65f85255db // indirect
