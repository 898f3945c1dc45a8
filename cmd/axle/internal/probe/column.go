package probe

// A Column is all the samples that one probe has of one metric. It is the form
// for probes with thousands of samples: the columns of a table share their Labels.
// Once it is in a Result, nothing in it may be changed.
type Column struct {
	Desc   *Desc
	Labels [][]Label // for each value, as in a Sample
	Values []float64
	ReadAt []int64 // for each value, as in a Sample; nil if they carry no time
}

// Sample returns the column's ith sample.
func (c *Column) Sample(i int) Sample {
	s := Sample{Desc: c.Desc, Labels: c.Labels[i], Value: c.Values[i]}
	if c.ReadAt != nil {
		s.ReadAt = c.ReadAt[i]
	}
	return s
}

// SetColumns sets the samples that come in columns. No two columns may have one name.
// Earlier holds some columns of the target's previous run, from which pages work out rates.
func (p *Report) SetColumns(columns, earlier []Column) {
	p.columns = &columnSet{columns, earlier}
}

type columnSet struct{ present, earlier []Column }

// Columns returns the samples that are held in columns. AppendSamples has them too.
func (r *Result) Columns() []Column {
	if r.detail == nil || r.detail.columns == nil {
		return nil
	}
	return r.detail.columns.present
}

// EarlierColumns returns what the prober kept of the columns of the run before.
func (r *Result) EarlierColumns() []Column {
	if r.detail == nil || r.detail.columns == nil {
		return nil
	}
	return r.detail.columns.earlier
}

func appendColumns(dst []Sample, columns []Column) []Sample {
	for i := range columns {
		for row := range columns[i].Values {
			dst = append(dst, columns[i].Sample(row))
		}
	}
	return dst
}
