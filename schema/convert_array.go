package schema

import "bytes"

// appendArray reads the text that array_out writes. Of its elements' misfits it returns the worst.
func (c *Converter) appendArray(v *Vector, text []byte) Misfit {
	defer v.endArray()
	first, worst := v.count, Fits
	if len(text) < 2 || text[0] != '{' || text[len(text)-1] != '}' {
		return UnfitArray // it starts with its bounds
	}
	for rest := text[1 : len(text)-1]; len(rest) > 0; {
		quoted := rest[0] == '"'
		element, after, ok := c.cutElement(rest)
		switch {
		case !ok:
			v.truncate(first)
			return UnfitArray
		case !quoted && string(element) == "NULL":
			v.appendNullValue()
		default:
			worst = max(worst, c.appendScalar(v, element))
		}
		rest = after
	}
	return worst
}

// cutElement takes the first element, unescaped, and its delimiter off text.
func (c *Converter) cutElement(text []byte) (element, rest []byte, ok bool) {
	if text[0] != '"' {
		element, rest, _ = bytes.Cut(text, []byte{c.source.Delimiter})
		return element, rest, text[0] != '{'
	}
	c.scratch = c.scratch[:0]
	for i := 1; i < len(text); i++ {
		if text[i] == '"' {
			rest, ok = bytes.CutPrefix(text[i+1:], []byte{c.source.Delimiter})
			return c.scratch, rest, ok || len(rest) == 0
		}
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		c.scratch = append(c.scratch, text[i])
	}
	return nil, nil, false
}
