package unwind

// Joined reports whether the last walk took its outer frames from a trail.
func (u *Unwinder) Joined() bool { return u.joined }

// ForgetTrails makes the next walk pass every frame.
func (u *Unwinder) ForgetTrails() { u.forgetTrails() }
