module github.com/axle/axle/examples/programs

go 1.26.0

replace github.com/axle/axle => ../..

require github.com/axle/axle v0.0.0

require golang.org/x/sys v0.50.0 // indirect
