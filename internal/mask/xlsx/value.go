package xlsx

import (
	"encoding/xml"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/lazy"
)

type kind uint8

const (
	textCell kind = iota
	numberCell
	dateCell // a number of days, in a style that shows a date
	flagCell
	errorCell
)

const secondsADay = 24 * 60 * 60

func epoch(from1904 bool) time.Time {
	if from1904 {
		return time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	return time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
}

func finite(text string) (float64, bool) {
	number, err := strconv.ParseFloat(text, 64)
	return number, err == nil && !math.IsInf(number, 0) && !math.IsNaN(number)
}

// interpret spells the stored value as the sheet would show it to a reader of tables.
func (c *cell) interpret(storedAs string, shared []string, isDate, from1904 bool) error {
	number, numeric := finite(c.stored)
	switch c.text = c.stored; {
	case c.stored == "":
	case storedAs == "s":
		if number < 0 || number >= float64(len(shared)) || !numeric || number != math.Trunc(number) {
			return fmt.Errorf("a cell refers to the missing string %q; open the workbook and save it again", c.stored)
		}
		c.text = shared[int(number)]
	case storedAs == "b" && len(c.stored) == 1:
		c.kind, c.text = flagCell, strconv.FormatBool(c.stored == "1")
	case storedAs == "e" && c.stored[0] == '#' && len(c.stored) < 16:
		c.kind, c.text = errorCell, ""
	case storedAs != "" && storedAs != "n" || !numeric:
	case isDate && number >= 0 && number < 100_000:
		moment := epoch(from1904).Add(time.Duration(math.Round(number*secondsADay)) * time.Second)
		c.kind, c.text = dateCell, strings.TrimSuffix(moment.Format(time.DateTime), " 00:00:00")
		if number < 1 {
			c.text = moment.Format(time.TimeOnly)
		}
	default:
		// A sheet shows fifteen digits, and stores 0.1 + 0.2 with more.
		if c.kind = numberCell; strings.ContainsAny(c.stored, ".eE") && math.Abs(number) < 1e21 {
			shown, _ := strconv.ParseFloat(strconv.FormatFloat(number, 'g', 15, 64), 64)
			c.text = strconv.FormatFloat(shown, 'f', -1, 64)
		}
	}
	return nil
}

// set gives the cell another value, of the same kind if it can be.
func (c *cell) set(text string, from1904 bool) {
	before := c.kind
	c.kind, c.text, c.stored, c.changed = textCell, text, text, true
	if _, numeric := finite(text); before == numberCell && numeric {
		c.kind = numberCell
	}
	for _, layout := range []string{time.DateTime, time.DateOnly} {
		if moment, err := time.Parse(layout, text); before == dateCell && err == nil {
			c.kind, c.stored = dateCell, strconv.FormatFloat(moment.Sub(epoch(from1904)).Seconds()/secondsADay, 'f', -1,
				64)
		}
	}
}

var (
	escapedRune = lazy.Regexp(`_x[0-9A-Fa-f]{4}_`)
	needsEscape = lazy.Regexp(`_x[0-9A-Fa-f]{4}_|[\x00-\x08\x0b-\x1f]`)
	// formatText is what a number format shows as it stands.
	formatText = lazy.Regexp(`"[^"]*"|\[[^]]*\]|[\\_*].`)
)

// readText reads the rest of an element that holds text, in runs or not, but for its phonetic guide.
func readText(decoder *xml.Decoder) (string, error) {
	var own, runs strings.Builder
	inText, nested := false, false
	for depth := 1; depth > 0; {
		token, err := decoder.Token()
		switch token := token.(type) {
		case xml.StartElement:
			if inText, nested = token.Name.Local == "t", true; token.Name.Local == "rPh" {
				err = decoder.Skip()
			} else {
				depth++
			}
		case xml.EndElement:
			depth, inText = depth-1, false
		case xml.CharData:
			if inText {
				runs.Write(token)
			} else {
				own.Write(token)
			}
		}
		if err != nil {
			return "", err
		}
	}
	text := own.String()
	if nested {
		text = runs.String()
	}
	if !strings.Contains(text, "_x") {
		return text, nil
	}
	return escapedRune().ReplaceAllStringFunc(text, func(escape string) string {
		code, _ := strconv.ParseUint(escape[2:6], 16, 16)
		return string(rune(max(code, 1)))
	}), nil
}

func escapeText(text string) string {
	return needsEscape().ReplaceAllStringFunc(text, func(found string) string {
		return fmt.Sprintf("_x%04X_", found[0]) + found[1:]
	})
}

// dateStyles reports for each style of cell whether it shows a date or a time.
func dateStyles(content []byte) (dates []bool, err error) {
	type format struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var styles struct {
		Formats []format `xml:"numFmts>numFmt"`
		Cells   []format `xml:"cellXfs>xf"`
	}
	err = xml.Unmarshal(content, &styles)
	custom := map[int]string{}
	for _, f := range styles.Formats {
		custom[f.ID] = strings.ToLower(formatText().ReplaceAllString(f.Code, ""))
	}
	for _, style := range styles.Cells {
		id := style.ID
		builtIn := 14 <= id && id <= 22 || 27 <= id && id <= 36 || 45 <= id && id <= 47 || 50 <= id && id <= 58
		dates = append(dates, builtIn || strings.ContainsAny(custom[id], "ymdhs"))
	}
	return dates, err
}
