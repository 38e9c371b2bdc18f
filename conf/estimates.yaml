# For `table --dry-run`, until a finished run gives a better figure. Each list is [tiny, small, paper] on two CPU cores.
# Milliseconds for each training image:
tryon.warping: [10, 35, 1500]
tryon.generation: [15, 50, 2500]
tryon.conditioning: [15, 50, 3000]
tryon.synthesis: [30, 150, 15000]
glasses.removal: [10, 35, 1500]
glasses.cycle: [20, 70, 4500]
glasses.eye_swap: [20, 60, 3500]
glasses.editing: [5, 15, 400]
glasses.classification: [3, 10, 60]
glasses.pair_builder: [5, 6, 150]
other: [10, 40, 1500]
# Seconds for each run's scoring:
scoring: [1, 40, 1500]
