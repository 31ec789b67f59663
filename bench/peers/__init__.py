"""The benchmark's workloads as users of other libraries would write them."""
