package recovery

// Searches nest, and every thread of a dump can point at the same stack. So
// besides the limit on each loop there is one on all that a Stepper does.
const (
	// maxEffort is counted in words of stack, of which a step or an instruction is worth stepEffort.
	maxEffort  = 1 << 29
	stepEffort = 32
	// pauseEffort is the effort between two calls of Interrupt.
	pauseEffort = 1 << 14
)

// spend reports whether the search may go on. Once it says no, it always does.
func (s *Stepper) spend(effort int) bool {
	if s.effort >= maxEffort {
		return false
	}
	s.effort += effort
	if s.effort%pauseEffort < effort && s.Interrupt != nil && s.Interrupt() != nil {
		s.effort = maxEffort
	}
	return s.effort < maxEffort
}
