package discovery

import (
	"context"

	"github.com/axle/axle/cmd/axle/internal/setting"
)

// listed is the Kind of the targets that are written in the check.
type listed struct {
	addresses setting.Addresses
	check     *Check
	file      string
	targets   []Target
}

func (l *listed) Settings() any { return &l.addresses }

func (l *listed) Bind(b setting.Block, _ string, c *Check) { l.check, l.file = c, b.Source() }

func (l *listed) Load(loading *Loading) {
	list := newLocalList(l.check, loading, l.file)
	list.add(l.addresses, new(Group), 0)
	l.targets = list.targets
	loading.keep(l.targets)
}

func (l *listed) Origins(Env) []Origin {
	return []Origin{{Source: l, Name: "targets", Key: ListedKey, Loaded: &Update{Targets: l.targets}}}
}

// ListedKey is the Key of the source that gives the targets written in a check.
const ListedKey = "targets"

// Watch implements Source. Only a reload changes these targets.
func (*listed) Watch(context.Context, func(Update)) {}
