module github.com/axle/axle/examples/programs/goleveldb/mended

go 1.26.0

tool github.com/axle/axle/examples/programs/goleveldb/writer

replace (
	github.com/axle/axle/examples/programs/goleveldb/writer => ../v1.0.0
	github.com/axle/axle/examples/programs/storetest/workload => ../../storetest/workload
)

require (
	github.com/golang/snappy v0.0.4 // indirect
	github.com/axle/axle/examples/programs/goleveldb/writer v0.0.0-00010101000000-000000000000 // indirect
	github.com/axle/axle/examples/programs/storetest/workload v0.0.0-00010101000000-000000000000 // indirect
	github.com/syndtr/goleveldb v1.0.1-0.20220721030215-126854af5e6d // indirect
)
