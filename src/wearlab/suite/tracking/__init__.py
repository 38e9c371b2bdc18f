"""`wearlab runs`: what a runs folder holds, how two runs differ, and pruning. It never imports torch."""
