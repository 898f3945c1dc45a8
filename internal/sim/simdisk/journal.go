package simdisk

import "slices"

// Beyond these, changes to directories become durable unasked, as a kernel commits them.
const (
	mostMoves = 1 << 16
	mostFreed = 256 << 20 // bytes of removed files, which a crash could bring back
)

// move makes a name (with no from), removes one (with no to) or renames, all or nothing.
type move struct {
	node     *node
	from, to entry
}

// journal holds the moves that are not yet durable, oldest first.
type journal struct {
	moves []move
	freed int64
}

func (d *Disk) move(m move) {
	n := m.node
	d.journal.add(m)
	n.Changed = d.host.Now()
	if m.to.directory != nil {
		if replaced := m.to.node(); replaced != nil {
			replaced.links--
			d.release(replaced)
		}
		m.to.directory.entries[m.to.name], n.at = n, m.to
		n.links++
		d.touch(m.to.directory)
	}
	if m.from.directory != nil {
		delete(m.from.directory.entries, m.from.name)
		n.links--
		d.touch(m.from.directory)
		d.release(n)
	}
}

func (j *journal) add(m move) {
	m.node.moves++
	j.moves = append(j.moves, m)
	if len(j.moves) > mostMoves {
		j.commit(func(i int, _ move) bool { return i < mostMoves/2 })
	}
}

func (j *journal) noteFreed(bytes int64) {
	j.freed += bytes
	if j.freed > mostFreed {
		j.commitAll()
	}
}

func (j *journal) commitAll() {
	j.commit(func(int, move) bool { return true })
	j.freed = 0
}

// commit makes the chosen moves durable, with the earlier ones that they may
// depend on: those that share a file or a directory with them. The rename of a directory
// depends on all, since it could otherwise put the directory inside itself.
func (j *journal) commit(chosen func(i int, m move) bool) {
	shared, due, all := map[*node]bool{}, make([]bool, len(j.moves)), false
	for i, m := range slices.Backward(j.moves) {
		due[i] = all || chosen(i, m) || shared[m.node] || shared[m.from.directory] || shared[m.to.directory]
		if due[i] {
			shared[m.node], shared[m.from.directory], shared[m.to.directory] = true, true, true
			delete(shared, nil)
			all = all || m.node.isDirectory() && m.from.directory != nil && m.to.directory != nil && m.from.directory != m.to.directory
		}
	}
	var rest []move
	for i, m := range j.moves {
		if due[i] {
			m.commit()
		} else {
			rest = append(rest, m)
		}
	}
	j.moves = rest
}

func (m move) commit() {
	m.node.moves--
	m.node.durable = m.node.attributes
	if m.from.directory != nil {
		delete(m.from.directory.durableEntries, m.from.name)
	}
	if m.to.directory != nil {
		m.to.directory.durableEntries[m.to.name] = m.node
	}
}
