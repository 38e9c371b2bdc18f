"""The eyeglass remover (Kang and Hahn, KSII TIIS 2021)."""
