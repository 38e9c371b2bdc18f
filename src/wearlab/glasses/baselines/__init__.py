"""CycleGAN, U-GAT-IT, ERGAN and pix2pix."""
