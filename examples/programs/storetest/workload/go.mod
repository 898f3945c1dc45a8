module github.com/axle/axle/examples/programs/storetest/workload

go 1.26.0
