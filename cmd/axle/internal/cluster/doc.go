// Package cluster says which targets are this process's to poll: all of them, a
// fixed Shard, or its share in a Fleet, whose members find each other through etcd.
//
// A fleet shares by proof. Each member ranks the members for each target, and leaves
// the target to one that ranks higher only if that member's claim shows that it has the
// target in its list, has been polling steadily and can still probe. When in doubt, a
// target is polled twice.
package cluster
