"""The systems that GC-VTON is compared with."""
