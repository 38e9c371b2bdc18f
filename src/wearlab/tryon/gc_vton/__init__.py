"""GC-VTON (Rawal et al., WACV 2024)."""
