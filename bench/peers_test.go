package main

import (
	_ "github.com/go-co-op/gocron/v2"
	_ "github.com/lesismal/nbio"
	_ "github.com/panjf2000/gnet/v2"
	_ "github.com/axle/axle/internal/testserver"
	_ "github.com/zeromicro/go-zero/core/collection"
)
