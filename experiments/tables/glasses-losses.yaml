# The remover's losses (its Fig. 8)
like: glasses
headline: [psnr_glasses, removal_rate_synthetic, removal_rate, damaged_rate, change_outside]
rows:
  - {label: Pixel, experiment: glasses/pixel, ablates: All}
  - {label: Identity + CAM, experiment: glasses/identity_cam, ablates: All}
  - {label: All, experiment: glasses/cgan}
claims:
  - {text: The pixel loss is what removes glasses, order: [Identity + CAM, All], metrics: [psnr_glasses, removal_rate_synthetic]}
  - {text: Identity and CAM losses keep the rest of the face, order: [Pixel, All], metrics: [change_outside]}
