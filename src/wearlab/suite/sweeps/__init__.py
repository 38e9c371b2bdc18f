"""`wearlab train -m`: a grid or a search over settings, judged on the validation split."""
