package collapsed

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"

	"jtop/internal/format/importer"
	"jtop/internal/format/limits"
	"jtop/internal/profile"
)

// count is the number at the end of a collapsed line. Whole counts stay exact, however large.
type count struct {
	whole    int64
	fraction float64
}

var (
	decimal = regexp.MustCompile(`^(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?$`)
	// groupedDigits is a thousand or more in half the world.
	groupedDigits = regexp.MustCompile(`^[1-9]\d{0,2}\.\d{3}$`)
)

// cutCount splits a line into its stack, which may be empty, and its last word.
func cutCount(line []byte) (stack, word []byte) {
	space := bytes.LastIndexAny(line, " \t")
	return bytes.TrimRight(line[:max(space, 0)], " \t"), line[space+1:]
}

func parseCount(word []byte) (c count, ok bool) {
	if len(word) == 0 || word[0] > '9' || len(word) > 64 {
		return c, false
	}
	if whole, err := strconv.ParseUint(string(word), 10, 63); err == nil {
		return count{whole: int64(whole)}, true
	}
	value, err := strconv.ParseFloat(string(word), 64)
	if err != nil || !decimal.Match(word) || value > profile.MaxTotalWeight {
		return c, false
	}
	whole, fraction := math.Modf(value)
	return count{int64(whole), fraction}, true
}

// counts adds up the lines of a file. A recording's weights are whole, so the factor that makes these so is
// known only at the end.
type counts struct {
	keys     []profile.Key
	sums     []count
	index    map[profile.Key]int
	total    int64 // rounded up
	doubtful string
	decimals bool // some count cannot be read as digits in groups
}

func (c *counts) add(key profile.Key, value count, word []byte, line int) error {
	if value.whole >= profile.MaxTotalWeight-c.total {
		return errors.New("the values are too large to add up")
	}
	c.total += value.whole + int64(math.Ceil(value.fraction))
	switch {
	case !bytes.ContainsRune(word, '.') || c.decimals:
	case !groupedDigits.Match(word):
		c.decimals = true
	case c.doubtful == "":
		c.doubtful = fmt.Sprintf("The dot in %s, on line %d, is read as a decimal point. If it groups thousands, remove the dots.", word, line)
	}
	i, known := c.index[key]
	if !known {
		i, c.index[key] = len(c.keys), len(c.keys)
		c.keys, c.sums = append(c.keys, key), append(c.sums, count{})
	}
	c.sums[i].whole += value.whole
	c.sums[i].fraction += value.fraction
	return limits.Check(len(c.keys), limits.MaxRows, "rows")
}

// factor returns the least power of ten that makes each sum whole, or leaves it four figures.
func (c *counts) factor() int64 {
	const enough = 1000
	factor := int64(1)
	for _, sum := range c.sums {
		for factor <= profile.MaxTotalWeight/10/max(c.total, 1) {
			scaled := (float64(sum.whole) + sum.fraction) * float64(factor)
			if scaled >= enough || math.Abs(scaled-math.Round(scaled)) <= scaled*1e-9 {
				break
			}
			factor *= 10
		}
	}
	return factor
}

func (c *counts) addTo(im *importer.Builder) error {
	factor := c.factor()
	for i, key := range c.keys {
		weight := c.sums[i].whole*factor + int64(math.Round(c.sums[i].fraction*float64(factor)))
		if err := im.AddRow(key, weight, weight); err != nil {
			return err
		}
	}
	if factor > 1 {
		im.Note(fmt.Sprintf("The file's counts have fractions, so all are multiplied by %d.", factor))
	}
	if c.doubtful != "" && !c.decimals {
		im.Note(c.doubtful)
	}
	return nil
}
