# What the try-on tables share. SSIM, LPIPS and FID score finished images, so each row trains its own generator.
task: tryon
then: {experiment: tryon/generator, role: warper}
baseline: Box on the torso
metrics:
  [ssim, lpips, fid, kid, fd_dinov2, kd_dinov2, fd_dinov2_floor, kd_dinov2_floor, mask_iou, fold_over, stretch,
   acceptance, flow_error_tucked, flow_error_untucked, flow_error_occluded]
headline: [ssim, lpips, fid, kd_dinov2, mask_iou, stretch]
captions: {other_garment: New garment, worn: Worn garment}
figures:
  - {title: "Unpaired try-on (the paper's Figs. 5 and 6)", context: [person, other_garment], panels: [unpaired]}
  - {title: "Warped garments beside the worn one (Fig. 7)", context: [garment, worn], panels: [warped]}
  - {title: Warped checkerboards and flows, context: [person], panels: [checkerboard, flow]}
  - {title: Visibility masks (white hides the garment), context: [person], panels: [visibility]}
  - {title: "Best and worst cases by SSIM, three of each", kind: extremes, metric: ssim, context: [garment, person], panels: [paired]}
  - {title: Training losses, kind: curves}
