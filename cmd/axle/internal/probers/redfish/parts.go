package redfish

import (
	"context"
	"fmt"
	"strings"
	"time"
)

// readParts reads the parts that are not known yet, and then those that are due. The others' last answers stand.
func (w *Walk) readParts(ctx context.Context) error {
	if !w.usesCache() {
		return w.fetchThrough(ctx, partStage)
	}
	cache := &w.session.parts
	defer cache.prune(w.pages, &w.session.pool.cached)
	if ctx.Err() == nil { // or else the overview is not whole
		cache.noteOverview(w.overview())
	}
	if err := w.fetchThrough(ctx, partStage); err != nil {
		return err
	}
	for _, n := range cache.due(w.standing) {
		delete(w.pages, n.key())
		w.queues[partStage] = append(w.queues[partStage], &node{link: n.link, parent: n.parent, address: n.address, index: n.index, again: true})
	}
	return w.fetchThrough(ctx, partStage)
}

func (w *Walk) usesCache() bool { return w.session.settings.Components != allComponents }

// overview describes the power and the health of each system and chassis.
func (w *Walk) overview() string {
	var described strings.Builder
	for n := range w.inOrder(overviewStage) {
		if n.err == nil && !n.collection && (n.kind == "Chassis" || n.kind == "ComputerSystem") {
			for _, property := range []string{
				"PowerState", "Status.State", "Status.Health", "Status.HealthRollup", "Status.Conditions.#",
				"MemorySummary.Status.HealthRollup", "MemorySummary.Status.Health",
				"ProcessorSummary.Status.HealthRollup", "ProcessorSummary.Status.Health",
			} {
				fmt.Fprintf(&described, "%.32s/", n.doc.Get(property).String())
			}
		}
	}
	return described.String()
}

// recall gives a part its cached answer, if it has one and is not being read again.
func (w *Walk) recall(n *node) {
	if n.stage != partStage || !w.usesCache() || n.doc.Exists() || n.again {
		return
	}
	if e, ok := w.session.parts.get(n.key()); ok {
		n.page, w.standing = e.page, append(w.standing, n)
	}
}

// loadPart reads a part, and keeps the answer. If an earlier answer has to stand in, the page says why.
func (w *Walk) loadPart(ctx context.Context, n *node) page {
	cache := &w.session.parts
	if err := ctx.Err(); err != nil { // It is not asked for, and so keeps its place in the order.
		if e, ok := cache.get(n.key()); ok && e.err == nil && time.Since(e.read) < staleAfter {
			e.overdue = err
			return e.page
		}
		return page{err: err}
	}
	answer := w.load(ctx, n)
	answer.doc = slim(answer.doc)
	if !w.usesCache() || answer.err != nil && !costsOnlyItself(&node{link: n.link, page: answer}) {
		return answer
	}
	standing := cache.put(n.key(), answer, &w.session.pool.cached)
	if standing.err == nil {
		standing.overdue = answer.err
	}
	return standing
}
