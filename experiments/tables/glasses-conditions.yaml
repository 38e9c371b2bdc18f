# Do the conditions help? (the remover's Fig. 7)
like: glasses
rows:
  - {label: GAN, experiment: glasses/gan}
  - {label: Shuffled labels, experiment: glasses/shuffled, ablates: GAN}
  - {label: cGAN, experiment: glasses/cgan, ablates: GAN}
claims:
  - {text: True conditions beat none and shuffled ones, best: cGAN, metrics: [psnr_glasses, removal_rate]}
