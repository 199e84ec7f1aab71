package profile

// TimingReport holds the exact timings of traced methods.
type TimingReport struct{}
