package main

import (
	"fmt"
	"html"
	"math"
	"strings"
)

// The chart's layout, in pixels.
const (
	chartWidth = 980
	lineHeight = 20
	plotLeft   = 660
	plotWidth  = 270
	plotTop    = 56
)

// A bar is one line of the chart: a ratio, or a section's heading if that is nil.
type bar struct {
	work, peer string
	ratio      *quartiles
}

func bars(measured results) []bar {
	var all []bar
	section := -1
	for _, r := range rows {
		work := plain(r.work)
		for _, p := range r.peers {
			ratio := measured[r.id].Sides[p.name].Ratio
			if ratio == nil || ratio.Lower <= 0 || r.series != "" {
				continue
			}
			if r.section() != section {
				section = r.section()
				all = append(all, bar{work: sections[section].title})
			}
			all = append(all, bar{work, plain(p.name), ratio})
			work = ""
		}
	}
	return all
}

// chart draws every ratio as a bar from 1×, on a logarithmic scale, in SVG.
func chart(measured results) string {
	all := bars(measured)
	low, high := -1.0, 1.0 // powers of two
	for _, b := range all {
		if b.ratio != nil {
			low = min(low, math.Floor(math.Log2(b.ratio.Lower)))
			high = max(high, math.Ceil(math.Log2(b.ratio.Upper)))
		}
	}
	x := func(ratio float64) float64 { return plotLeft + plotWidth*(math.Log2(ratio)-low)/(high-low) }
	bottom := plotTop + lineHeight*len(all)

	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="system-ui, sans-serif" font-size="12" fill="#1f2328">
<title>Each peer's cost over axle's</title>
<rect width="100%%" height="100%%" rx="6" fill="#fff"/>
<text x="12" y="22" font-size="15" font-weight="600">Each peer's cost over axle's</text>
<text x="12" y="40" fill="#59636e">The bar is the median, and the line spans the quartiles. Orange means that the peer costs less.</text>
`, chartWidth, bottom+12)
	for power := low; power <= high; power++ {
		at := x(math.Exp2(power))
		fmt.Fprintf(&svg, `<path d="M%.1f %dV%d" stroke="#e1e4e8"/><text x="%.1f" y="%d" text-anchor="middle" font-size="10" fill="#59636e">%g×</text>`+"\n",
			at, plotTop, bottom, at, plotTop-6, math.Exp2(power))
	}
	for i, b := range all {
		b.draw(&svg, plotTop+lineHeight*i+lineHeight/2, x)
	}
	fmt.Fprintf(&svg, `<path d="M%.1f %dV%d" stroke="#59636e"/>`+"\n</svg>\n", x(1), plotTop, bottom)
	return svg.String()
}

func (b bar) draw(svg *strings.Builder, y int, x func(ratio float64) float64) {
	if b.ratio == nil {
		fmt.Fprintf(svg, `<text x="12" y="%d" font-weight="600">%s</text>`+"\n", y+4, html.EscapeString(b.work))
		return
	}
	colour := "#54aeff"
	if b.ratio.Median < 1 {
		colour = "#f0a35e"
	}
	from, to := x(1), x(b.ratio.Median)
	fmt.Fprintf(svg, `<text x="24" y="%d">%s</text><text x="%d" y="%d" text-anchor="end" fill="#59636e">%s</text>`,
		y+4, shorten(b.work, 70), plotLeft-8, y+4, shorten(b.peer, 32))
	fmt.Fprintf(svg, `<rect x="%.1f" y="%d" width="%.1f" height="12" fill="%s"/><path d="M%.1f %dH%.1f" stroke="#1f2328"/>`,
		min(from, to), y-6, math.Abs(to-from), colour, x(b.ratio.Lower), y, x(b.ratio.Upper))
	fmt.Fprintf(svg, `<text x="%.1f" y="%d" font-weight="600">%s×</text>`+"\n",
		x(max(1, b.ratio.Upper))+6, y+4, figure(b.ratio.Median))
}

// shorten cuts text to at most n characters, and escapes it.
func shorten(text string, n int) string {
	if runes := []rune(text); len(runes) > n {
		text = string(runes[:n-1]) + "…"
	}
	return html.EscapeString(text)
}
