package schema

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// wide is a 256-bit integer, low word first, that is built from decimal digits.
type wide struct {
	words [4]uint64
	// Digits gather in chunk, 18 at a time, to save multiplications. scale is 10 to the number gathered.
	chunk, scale uint64
}

func (w *wide) push(digit byte) {
	w.chunk, w.scale = w.chunk*10+uint64(digit), max(w.scale, 1)*10
	if w.scale == 1e18 {
		w.settle()
	}
}

func (w *wide) settle() {
	carry := w.chunk
	for i, word := range w.words {
		high, low := bits.Mul64(word, max(w.scale, 1))
		var overflow uint64
		w.words[i], overflow = bits.Add64(low, carry, 0)
		carry = high + overflow
	}
	w.chunk, w.scale = 0, 1
}

// appendTo writes the number in two's complement.
func (w *wide) appendTo(dst []byte, negative bool, width int) []byte {
	w.settle()
	var raw [32]byte
	var borrow uint64
	for i, word := range w.words {
		if negative {
			word, borrow = bits.Sub64(0, word, borrow)
		}
		binary.LittleEndian.PutUint64(raw[8*i:], word)
	}
	return append(dst, raw[:width]...)
}

// parseDecimal rounds half away from zero, as PostgreSQL does.
func parseDecimal(dst, text []byte, t Type) ([]byte, Misfit) {
	digits, negative := bytes.CutPrefix(text, []byte("-"))
	whole, fraction, _ := bytes.Cut(digits, []byte("."))
	if len(whole) == 0 || !allDigits(whole) || !allDigits(fraction) {
		return nil, Unfit
	}
	for len(whole) > 0 && whole[0] == '0' {
		whole = whole[1:]
	}
	if len(whole) > t.Precision-t.Scale {
		return nil, Unfit
	}
	kept := fraction[:min(len(fraction), t.Scale)]
	var n wide
	for _, digit := range whole {
		n.push(digit - '0')
	}
	for _, digit := range kept {
		n.push(digit - '0')
	}
	for range t.Scale - len(kept) {
		n.push(0)
	}
	misfit := Fits
	if extra := fraction[len(kept):]; len(extra) > 0 && bytes.Count(extra, []byte("0")) < len(extra) {
		misfit = Rounded
		if extra[0] >= '5' {
			if bytes.Count(whole, []byte("9"))+bytes.Count(kept, []byte("9")) == t.Precision {
				return nil, Unfit
			}
			n.chunk++
		}
	}
	return n.appendTo(dst, negative, t.width()), misfit
}

// parseMoney reads the form of lc_monetary C, such as -$1,234.50, whose digits are the amount in minor units.
func parseMoney(dst, text []byte) ([]byte, Misfit) {
	var n wide
	for _, b := range text {
		if b-'0' < 10 {
			n.push(b - '0')
		}
	}
	return n.appendTo(dst, bytes.HasPrefix(text, []byte("-")), 16), Fits
}

func allDigits(text []byte) bool {
	for _, b := range text {
		if b-'0' > 9 {
			return false
		}
	}
	return true
}
