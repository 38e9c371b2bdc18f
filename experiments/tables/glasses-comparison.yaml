# The remover against four baselines (its Table 1, and real photos)
like: glasses
headline: [pixel_accuracy, mean_iu, psnr_glasses, removal_rate, damaged_rate, kd_dinov2_wearers]
rows:
  - {label: CycleGAN, experiment: glasses/cyclegan, ablates: cGAN}
  - label: U-GAT-IT
    experiment: glasses/ugatit
    ablates: cGAN
    published: {removal_rate: under 0.40}
    source: the paper's text, on a partly synthetic test set with an unstated judge
  - {label: ERGAN, experiment: glasses/ergan, ablates: cGAN}
  - {label: pix2pix, experiment: glasses/pix2pix, ablates: cGAN}
  - {label: cGAN, experiment: glasses/cgan, published: {removal_rate: about 0.98}}
claims:
  - {text: cGAN beats CycleGAN on the pixel metrics, order: [CycleGAN, cGAN], metrics: &four [pixel_accuracy, mean_accuracy, mean_iu, weighted_iu]}
  - {text: cGAN beats U-GAT-IT on the pixel metrics, order: [U-GAT-IT, cGAN], metrics: *four}
  - {text: cGAN removes more real glasses than U-GAT-IT, order: [U-GAT-IT, cGAN], metrics: [removal_rate]}
  - {text: cGAN removes more real glasses than ERGAN, order: [ERGAN, cGAN], metrics: [removal_rate]}
