package dwarf

import (
	"debug/dwarf"

	"github.com/btfull/btfull/elf"
)

// Value is the value of an attribute. The zero Value is an absent attribute.
type Value struct {
	unit   *unit
	form   form
	number uint64
	data   []byte
}

// Valid reports whether the attribute is present.
func (v Value) Valid() bool { return v.form != 0 }

// Class says how v is stored. Expressions are ClassBlock, and any offset or
// index of a list or table is ClassLocListPtr.
func (v Value) Class() dwarf.Class {
	switch v.form {
	case formAddr, formAddrx, formAddrx1, formAddrx2, formAddrx3, formAddrx4, formGNUAddrIndex:
		return dwarf.ClassAddress
	case formBlock, formBlock1, formBlock2, formBlock4, formExprloc, formData16:
		return dwarf.ClassBlock
	case formData1, formData2, formData4, formData8, formSdata, formUdata, formImplicitConst:
		return dwarf.ClassConstant
	case formFlag, formFlagPresent:
		return dwarf.ClassFlag
	case formRef1, formRef2, formRef4, formRef8, formRefUdata, formRefAddr, formRefSig8,
		formRefSup4, formRefSup8, formGNURefAlt:
		return dwarf.ClassReference
	case formString, formStrp, formLineStrp, formStrpSup, formGNUStrpAlt,
		formStrx, formStrx1, formStrx2, formStrx3, formStrx4, formGNUStrIndex:
		return dwarf.ClassString
	case formSecOffset, formLoclistx, formRnglistx:
		return dwarf.ClassLocListPtr
	}
	return dwarf.ClassUnknown
}

// Uint returns a constant. One stored as signed is in two's complement.
func (v Value) Uint() uint64 { return v.number }

// Int returns a constant, taking the top bit of a fixed-size one as its sign.
func (v Value) Int() int64 {
	switch v.form {
	case formData1:
		return int64(int8(v.number))
	case formData2:
		return int64(int16(v.number))
	case formData4:
		return int64(int32(v.number))
	}
	return int64(v.number)
}

// Flag reports whether a flag is present and set.
func (v Value) Flag() bool { return v.number != 0 }

// Bytes returns a block or expression. The caller must not change it.
func (v Value) Bytes() []byte { return v.data }

// Addr returns an address, and whether v is one.
func (v Value) Addr() (elf.Addr, bool) {
	if v.form == formAddr {
		return elf.Addr(v.number), true
	}
	if v.Class() != dwarf.ClassAddress {
		return 0, false
	}
	addr, err := v.unit.address(v.number)
	return elf.Addr(addr), err == nil
}

// Text returns a string, or "" if v is not one.
func (v Value) Text() string {
	if v.Class() != dwarf.ClassString {
		return ""
	}
	d := v.unit.d
	switch v.form {
	case formString:
		return string(v.data)
	case formStrp:
		return d.str.text(v.number)
	case formLineStrp:
		return d.lineStr.text(v.number)
	case formStrpSup, formGNUStrpAlt:
		if sup := d.supplementary(); sup != nil {
			return sup.str.text(v.number)
		}
	default:
		if off, err := d.strOffsets.word(v.unit.strOffsetsBase, v.number, v.unit.offsetSize); err == nil {
			return d.str.text(off)
		}
	}
	return ""
}

// Entry follows a reference, to whichever unit or file it leads.
func (v Value) Entry() Entry {
	u := v.unit
	if u == nil {
		return Entry{}
	}
	switch v.form {
	case formRef1, formRef2, formRef4, formRef8, formRefUdata:
		return u.entryAt(u.offset + v.number)
	case formRefAddr:
		return u.d.EntryAt(v.number)
	case formRefSig8:
		return u.d.typeBySignature(v.number)
	case formRefSup4, formRefSup8, formGNURefAlt:
		if sup := u.d.supplementary(); sup != nil {
			return sup.EntryAt(v.number)
		}
	}
	return Entry{}
}
