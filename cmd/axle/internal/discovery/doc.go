// Package discovery says where the targets of a check come from. Each key of a
// check that gives targets is a [Kind] in the table [Kinds], and names some
// sources. Every target that a [Source] finds goes through the check's [Rules],
// which relabel it and say whether it may be probed.
package discovery
