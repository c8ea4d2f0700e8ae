package page

import (
	"fmt"
	"math"
	"slices"
)

// Chart shows a few series over time. It is placed in percentages, so it fits any width and its text keeps its size.
type Chart struct {
	Title string
	// Labels name the points in time, oldest first. Each series has a value for each.
	Labels []string
	Series []Series
	// Top is the end of the scale. Zero fits it to the values.
	Top float64
	// Format writes a value.
	Format func(float64) string
}

// Series is one line, or one colour of the bars. NaN is a missing value.
type Series struct {
	Name   string
	Tone   Tone
	Values []float64
}

// The plot's edges, in percent of the picture.
const plotLeft, plotRight, plotTop, plotBottom = 17.0, 100.0, 7.0, 84.0

// Lines draws each series as a line.
func (c Chart) Lines() Markup {
	c.fit(func(i int) (most float64) {
		for _, s := range c.Series {
			most = max(most, orZero(s.Values[i]))
		}
		return most
	})
	return c.frame(func(s Series) (marks []Markup) {
		last := -1
		for i, value := range s.Values {
			if math.IsNaN(value) {
				continue
			}
			if last >= 0 {
				marks = append(marks, line("trend", c.x(last), c.y(s.Values[last]), c.x(i), c.y(value)))
			}
			last = i
			marks = append(marks,
				Tag("circle").With("cx", share(c.x(i))).With("cy", share(c.y(value))).With("r", "3.5").Of(c.hint(s, i)))
		}
		return marks
	})
}

// Bars stacks the series, with a bar for each point in time.
func (c Chart) Bars() Markup {
	c.fit(func(i int) (sum float64) {
		for _, s := range c.Series {
			sum += orZero(s.Values[i])
		}
		return sum
	})
	below, width := make([]float64, len(c.Labels)), min(0.7*c.step(), 9)
	return c.frame(func(s Series) (marks []Markup) {
		for i, value := range s.Values {
			if value > 0 {
				top := c.y(below[i] + value)
				marks = append(marks, Tag("rect").With("x", share(c.x(i)-width/2)).With("y", share(top)).
					With("width", share(width)).
					With("height", share(c.y(below[i])-top)).With("rx", "2").Of(c.hint(s, i)))
				below[i] += value
			}
		}
		return marks
	})
}

// fit ends the scale at a round number, whose half is round too.
func (c *Chart) fit(height func(i int) float64) {
	if c.Top > 0 {
		return
	}
	most := 0.0
	for i := range c.Labels {
		most = max(most, height(i))
	}
	if c.Top = 2; most > 0 {
		unit := math.Pow(10, math.Floor(math.Log10(most)))
		c.Top = 2 * unit * math.Ceil(most/unit/2)
	}
}

func (c Chart) step() float64           { return (plotRight - plotLeft) / float64(len(c.Labels)) }
func (c Chart) x(i int) float64         { return plotLeft + c.step()*(float64(i)+0.5) }
func (c Chart) y(value float64) float64 { return plotBottom - (plotBottom-plotTop)*value/c.Top }

func (c Chart) hint(s Series, i int) Markup {
	return Tag("title").Text(fmt.Sprintf("%s, %s: %s", c.Labels[i], s.Name, c.Format(s.Values[i])))
}

func (c Chart) frame(draw func(Series) []Markup) Markup {
	if len(c.Labels) == 0 {
		return Markup{}
	}
	var picture, legend []Markup
	for _, value := range []float64{0, c.Top / 2, c.Top} {
		picture = append(picture, line("rule", plotLeft, c.y(value), plotRight, c.y(value)),
			label(plotLeft-2, c.y(value), "end", c.Format(value)))
	}
	if last := len(c.Labels) - 1; last == 0 {
		picture = append(picture, label(c.x(0), 95, "middle", c.Labels[0]))
	} else {
		picture = append(picture, label(plotLeft, 95, "start", c.Labels[0]),
			label(plotRight, 95, "end", c.Labels[last]))
	}
	for _, s := range c.Series {
		picture = append(picture, Tag("g", string(s.Tone)).Of(draw(s)...))
		legend = append(legend, Tag("li", string(s.Tone)).Text(s.Name))
	}
	return Tag("figure", "card chart").Of(
		Tag("figcaption").Text(c.Title),
		Tag("svg").With("role", "img").With("aria-label", c.Title+". The numbers follow as a table.").Of(picture...),
		Tag("ul", "legend").Of(legend...), Details("Numbers", c.table()))
}

func (c Chart) table() Markup {
	headings := []string{"When"}
	for _, s := range c.Series {
		headings = append(headings, s.Name)
	}
	var rows [][]Markup
	for i, when := range slices.Backward(c.Labels) {
		row := []Markup{Text(when)}
		for _, s := range c.Series {
			row = append(row, If(!math.IsNaN(s.Values[i]), Text(c.Format(s.Values[i]))))
		}
		rows = append(rows, row)
	}
	return Table(c.Title, headings, rows)
}

func orZero(value float64) float64 {
	if math.IsNaN(value) {
		return 0
	}
	return value
}

func share(percent float64) string { return fmt.Sprintf("%.2f%%", percent) }

func line(class string, x1, y1, x2, y2 float64) Markup {
	return Tag("line", class).With("x1", share(x1)).
		With("y1", share(y1)).
		With("x2", share(x2)).
		With("y2", share(y2)).
		Of()
}

func label(x, y float64, anchor, text string) Markup {
	return Tag("text").With("x", share(x)).With("y", share(y)).With("text-anchor", anchor).Text(text)
}
