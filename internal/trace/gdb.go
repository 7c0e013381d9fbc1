package trace

func startsGDB(string) bool { return false }

func parseGDB(*cursor, *Trace) {}
