package web_test

func minidumpSample(p tab) {
	p.must(p.Click(`[data-sample^="minidump"]`))
	p.must(p.Wait("done"))
	p.shows(".verdict h1", "SIGSEGV", "in shop::Coupon::apply at orders.cc:16")
	p.shows(".frame[open]", "cents", "2400")
}

func tombstoneSample(p tab) {
	p.must(p.Click(`[data-sample^="tombstone"]`))
	p.must(p.Wait("done"))
	p.shows(".verdict h1", "SIGSEGV", "in shop::Coupon::apply at orders.cc:16")
	p.shows(".group > summary", "crashed", "4 threads")
	p.shows(".here", "int apply(int cents)")
	p.shows("#report", "Registers")
}
