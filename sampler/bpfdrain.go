package sampler

import (
	"time"
	"unsafe"

	"jtop/bpf"
	"jtop/internal/jvm/hotspot"
	"jtop/sampler/unwind"
)

// chunks holds the chunk records of one CPU until their sample comes.
type chunks struct {
	time   uint64
	copies []unwind.Bytes
}

func (s *bpfSource) backlog() Backlog { return Backlog(s.ring.waiting()) }

func (s *bpfSource) capacity() int { return s.ring.size() }

func (s *bpfSource) drain(backlog Backlog, visit func(*Sample)) {
	s.drainRecords(backlog, func(*bpf.SamplerHeader) { visit(&s.sample) })
}

// drainRecords decodes each sample into s.sample before its visit.
func (s *bpfSource) drainRecords(backlog Backlog, visit func(*bpf.SamplerHeader)) {
	s.ring.read(int(backlog), func(raw []byte) {
		record := (*bpf.SamplerRecord)(unsafe.Pointer(unsafe.SliceData(raw)))
		header := &record.Header
		data := unwind.Bytes{Start: header.Start, Data: raw[unsafe.Offsetof(record.Data):][:header.Bytes]}
		if bpf.SamplerKind(header.Kind) == bpf.SamplerKindKIND_CHUNK {
			s.keepChunk(header, data)
			return
		}
		s.decode(record, data)
		visit(header)
	})
}

func (s *bpfSource) keepChunk(header *bpf.SamplerHeader, data unwind.Bytes) {
	kept := s.chunks[header.Cpu]
	if kept == nil {
		kept = &chunks{}
		s.chunks[header.Cpu] = kept
	}
	if kept.time != header.Time {
		kept.time, kept.copies = header.Time, kept.copies[:0]
	}
	var reused []byte
	if n := len(kept.copies); n < cap(kept.copies) {
		reused = kept.copies[:n+1][n].Data[:0]
	}
	kept.copies = append(kept.copies, unwind.Bytes{Start: data.Start, Data: append(reused, data.Data...)})
}

func (s *bpfSource) decode(record *bpf.SamplerRecord, stack unwind.Bytes) {
	header := &record.Header
	flags := bpf.SamplerFlag(header.Flags)
	s.sample = Sample{
		Input: unwind.Input{
			Time:              time.Duration(header.Time),
			Registers:         unwind.RegistersFromBPF(&header.Regs),
			Kernel:            record.Kernel[:header.KernelBytes/8],
			Stack:             stack,
			Cut:               flags&bpf.SamplerFlagFLAG_CUT != 0,
			Anchor:            hotspot.Anchor{SP: header.Anchor[0], PC: header.Anchor[1], FP: header.Anchor[2]},
			Deoptimizing:      flags&bpf.SamplerFlagFLAG_DEOPTIMIZING != 0,
			ContinuationEntry: header.ContinuationEntry,
			Compilations:      header.Compilations,
			ClassUnloads:      header.ClassUnloads,
		},
		Period: header.Period, TID: int(header.Tid), Thread: header.Thread, Comm: header.Comm,
		Virtual: hotspot.Mounted{Object: header.VirtualThread, ID: int64(header.VirtualId)},
	}
	if header.ContinuationEntry != 0 {
		if kept := s.chunks[header.Cpu]; kept != nil && kept.time == header.Time {
			s.sample.Frozen = kept.copies
		}
	}
}
