# NIPR against other flow regularisers (GC-VTON's Fig. 7)
like: tryon
headline: [ssim, lpips, mask_iou, fold_over, stretch]
rows:
  - {label: None, experiment: tryon/loc_glob_occ}
  - {label: TV, experiment: tryon/tv, ablates: None}
  - {label: SO, experiment: tryon/so, ablates: None}
  - {label: NIPR, experiment: tryon/full, ablates: SO}
claims:
  - {text: NIPR squeezes and stretches less than SO, order: [SO, NIPR], metrics: [stretch]}
