package dwarf

import "github.com/btfull/btfull/internal/cursor"

// form is a DW_FORM_ code: how an attribute's value is stored.
type form uint16

const (
	formAddr          form = 0x01
	formBlock2        form = 0x03
	formBlock4        form = 0x04
	formData2         form = 0x05
	formData4         form = 0x06
	formData8         form = 0x07
	formString        form = 0x08
	formBlock         form = 0x09
	formBlock1        form = 0x0a
	formData1         form = 0x0b
	formFlag          form = 0x0c
	formSdata         form = 0x0d
	formStrp          form = 0x0e
	formUdata         form = 0x0f
	formRefAddr       form = 0x10
	formRef1          form = 0x11
	formRef2          form = 0x12
	formRef4          form = 0x13
	formRef8          form = 0x14
	formRefUdata      form = 0x15
	formIndirect      form = 0x16
	formSecOffset     form = 0x17
	formExprloc       form = 0x18
	formFlagPresent   form = 0x19
	formStrx          form = 0x1a
	formAddrx         form = 0x1b
	formRefSup4       form = 0x1c
	formStrpSup       form = 0x1d
	formData16        form = 0x1e
	formLineStrp      form = 0x1f
	formRefSig8       form = 0x20
	formImplicitConst form = 0x21
	formLoclistx      form = 0x22
	formRnglistx      form = 0x23
	formRefSup8       form = 0x24
	formStrx1         form = 0x25
	formStrx2         form = 0x26
	formStrx3         form = 0x27
	formStrx4         form = 0x28
	formAddrx1        form = 0x29
	formAddrx2        form = 0x2a
	formAddrx3        form = 0x2b
	formAddrx4        form = 0x2c
	formGNUAddrIndex  form = 0x1f01
	formGNUStrIndex   form = 0x1f02
	formGNURefAlt     form = 0x1f20
	formGNUStrpAlt    form = 0x1f21
)

// format is what the size of a form depends on.
type format struct {
	version              uint16
	addrSize, offsetSize uint8
}

const variableSize = -1

func (f format) sizeOf(form form) int {
	switch form {
	case formFlagPresent, formImplicitConst:
		return 0
	case formData1, formFlag, formRef1, formStrx1, formAddrx1:
		return 1
	case formData2, formRef2, formStrx2, formAddrx2:
		return 2
	case formStrx3, formAddrx3:
		return 3
	case formData4, formRef4, formRefSup4, formStrx4, formAddrx4:
		return 4
	case formData8, formRef8, formRefSig8, formRefSup8:
		return 8
	case formData16:
		return 16
	case formAddr:
		return int(f.addrSize)
	case formRefAddr:
		if f.version == 2 {
			return int(f.addrSize)
		}
		return int(f.offsetSize)
	case formStrp, formSecOffset, formStrpSup, formLineStrp, formGNURefAlt, formGNUStrpAlt:
		return int(f.offsetSize)
	}
	return variableSize
}

// read decodes one value, leaving indexes and offsets to be followed later.
func (f format) read(c *cursor.Cursor, stored form) Value {
	if stored == formIndirect {
		stored = form(c.ULEB())
	}
	v := Value{form: stored}
	switch stored {
	case formFlagPresent:
		v.number = 1
	case formImplicitConst:
	case formString:
		v.data = c.CBytes()
	case formExprloc, formBlock:
		v.data = c.Bytes(c.ULEB())
	case formBlock1:
		v.data = c.Bytes(uint64(c.U8()))
	case formBlock2:
		v.data = c.Bytes(uint64(c.U16()))
	case formBlock4:
		v.data = c.Bytes(uint64(c.U32()))
	case formData16:
		v.data = c.Bytes(16)
	case formSdata:
		v.number = uint64(c.SLEB())
	case formUdata, formRefUdata, formStrx, formAddrx, formLoclistx, formRnglistx, formGNUAddrIndex, formGNUStrIndex:
		v.number = c.ULEB()
	default:
		if size := f.sizeOf(stored); size != variableSize {
			v.number = c.Uint(size)
		} else {
			c.Fail("unknown form %#x", uint16(stored))
		}
	}
	return v
}
