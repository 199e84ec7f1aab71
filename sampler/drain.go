package sampler

import (
	"errors"
	"os"
	"time"
	"unsafe"

	"jtop/bpf"
	"jtop/internal/hotspot"
	"jtop/sampler/unwind"
)

// Sample is one raw sample. It and its slices are valid only during the call that is given it.
type Sample struct {
	unwind.Input
	Period  uint64
	TID     int    // in the target's PID namespace
	Thread  uint64 // the JVM's Thread, or 0
	Comm    [16]byte
	Virtual hotspot.Mounted
}

// chunks holds the chunk records of one CPU until their sample comes.
type chunks struct {
	time   uint64
	copies []unwind.Bytes
}

// ringHeaderBytes precede each record in the ring.
const ringHeaderBytes = 8

// Backlog is the bytes that wait in the ring.
type Backlog int

// Backlog returns what waits in the ring now. About once a second it also looks for CPUs that have come online.
func (s *Sampler) Backlog() Backlog {
	s.events.followCPUs(time.Now())
	return Backlog(s.ring.AvailableBytes())
}

// Fill returns the share of the ring that a backlog takes.
func (s *Sampler) Fill(backlog Backlog) float64 {
	return float64(backlog) / float64(s.ring.BufferSize())
}

// Drain visits the samples of a backlog, and none that came after it was measured.
func (s *Sampler) Drain(backlog Backlog, visit func(*Sample)) {
	s.ring.SetDeadline(time.Unix(1, 0))
	for backlog > 0 {
		// The reader reports a passed deadline once, after the records that it found with it.
		if err := s.ring.ReadInto(&s.record); errors.Is(err, os.ErrDeadlineExceeded) {
			continue
		} else if err != nil {
			return
		}
		backlog -= Backlog(len(s.record.RawSample) + ringHeaderBytes)
		record := (*bpf.SamplerRecord)(unsafe.Pointer(unsafe.SliceData(s.record.RawSample)))
		header := &record.Header
		data := unwind.Bytes{Start: header.Start, Data: s.record.RawSample[unsafe.Offsetof(record.Data):][:header.Bytes]}
		if bpf.SamplerKind(header.Kind) == bpf.SamplerKindKIND_CHUNK {
			s.keepChunk(header, data)
			continue
		}
		s.decode(record, data)
		visit(&s.sample)
	}
}

func (s *Sampler) keepChunk(header *bpf.SamplerHeader, data unwind.Bytes) {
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

func (s *Sampler) decode(record *bpf.SamplerRecord, stack unwind.Bytes) {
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
